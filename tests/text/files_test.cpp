// Loading each kind of folder, and refusing the damaged and the unimplemented.
#include "tiny_tokenizers.hpp"

namespace tamis::text {
namespace {

std::string load_refusal(const Files& files) {
  return test::refusal([&] { load_files(files); });
}

TEST(Load, ReadsVocabTxtAsEditorsSaveIt) {
  const Tokenizer bert =
      load_files({{"vocab.txt", "\xEF\xBB\xBF[UNK]\r\n[CLS]\r\n[SEP]\r\n\r\na \r\nb\r\nb"}});
  EXPECT_THAT(bert.encode({"a b c"}, 0).ids, ElementsAre(1, 4, 6, 0, 2));
  EXPECT_EQ(bert.id("c"), std::nullopt);
  EXPECT_THAT(test::refusal([&] { bert.token(7); }), HasSubstr("id 7"));
}

TEST(Load, TakesNoTokensFromBlankLinesAtTheEnd) {
  for (const char* lines : {"[UNK]\n[CLS]\n[SEP]\na\n\n \n", "[UNK]\r[CLS]\r[SEP]\ra\r\r"}) {
    const Tokenizer bert = load_files({{"vocab.txt", lines}});
    EXPECT_THAT(bert.encode({"a"}, 0).ids, ElementsAre(1, 3, 2));
    EXPECT_EQ(bert.id_limit(), load_files({{"vocab.txt", "[UNK]\n[CLS]\n[SEP]\na"}}).id_limit());
  }
}

TEST(Load, ReadsMergesInBothFormsAndIgnoresStoredLengths) {
  for (const std::string merge : {R"("a b")", R"(["a", "b"])"}) {
    const Tokenizer bpe = load_files(json_files(
        R"("truncation": {"max_length": 1}, "padding": {"strategy": {"Fixed": 9}},
           "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},)",
        R"({"merges": [)" + merge + R"(], "vocab": {"a": 0, "b": 1, "ab": 2}})"));
    EXPECT_THAT(bpe.encode({"aab"}, 0).ids, ElementsAre(0, 2));
  }
}

TEST(Load, ReadsAFileThatEndsOnAPageBoundary) {
  Files files = json_files("");
  files["tokenizer.json"].insert(0, 65536 - files["tokenizer.json"].size(), ' ');
  EXPECT_EQ(spelled(load_files(files), "a"), "a");
}

TEST(Load, ReadsTemplates) {
  const Tokenizer tokenizer = load_files(json_files(R"("post_processor": {"type": "TemplateProcessing",
    "single": [{"Sequence": {"id": "A", "type_id": 0}}],
    "pair": [{"Sequence": {"id": "A", "type_id": 1}}, {"SpecialToken": {"id": "s", "type_id": 2}},
             {"Sequence": {"id": "B", "type_id": 0}}],
    "special_tokens": {"s": {"ids": [3, 0]}}},)"));
  EXPECT_THAT(tokenizer.encode({"a", "b"}, 0).ids, ElementsAre(1, 3, 0, 2));
  EXPECT_THAT(tokenizer.encode({"a", "b"}, 0).type_ids, ElementsAre(1, 2, 2, 0));
}

TEST(Load, AddsTheTokensThatTransformersLists) {
  const int next = load_files(bert_files()).id_limit();
  const Files old_form = with(with(bert_files(), "added_tokens.json", R"({"<y>": 900, "Zed": 899})"),
                              "special_tokens_map.json", R"({"additional_special_tokens": ["<y>"]})");
  const Files new_form = with_config(bert_files(), R"({"added_tokens_decoder":
    {"1000": {"content": "<y>", "special": true}, "999": {"content": "Zed"}}})");
  for (const Files& files : {old_form, new_form}) {
    EXPECT_THAT(load_files(files).encode({"zed<y><Y"}, 0).ids, ElementsAre(2, next, next + 1, 1, 1, 3));
  }
}

TEST(Load, TheConfigOverridesTokenizerJsonUnlessTheClassIsGeneric) {
  const Files files = json_files(R"("normalizer": {"type": "BertNormalizer", "lowercase": false},)");
  EXPECT_EQ(spelled(load_files(files), "A"), "?");
  EXPECT_EQ(spelled(load_files(with_config(files, R"({"do_lower_case": true})")), "A"), "a");
  const char* generic = R"({"do_lower_case": true, "tokenizer_class": "PreTrainedTokenizerFast"})";
  EXPECT_EQ(spelled(load_files(with_config(files, generic)), "A"), "?");
}

TEST(Load, ReadsTheLengthLimitButNotItsPlaceholder) {
  EXPECT_EQ(load_files(with_config(bert_files(), R"({"model_max_length": 512})")).model_max_length(), 512);
  const char* placeholder = R"({"model_max_length": 1000000000000000019884624838656})";
  EXPECT_EQ(load_files(with_config(bert_files(), placeholder)).model_max_length(), std::nullopt);
}

TEST(Load, RefusesUnimplementedSettingsByName) {
  const auto bpe = [](const std::string& setting) {
    return json_files(R"("pre_tokenizer": {"type": "ByteLevel"},)",
                      R"({"vocab": {"a": 0}, "merges": [], )" + setting + "}");
  };
  Files sentencepiece_bpe = xlmr_files();
  sentencepiece_bpe.begin()->second += proto_field(2, "\x18\x02");
  const std::vector<std::pair<Files, std::string>> cases = {
      {json_files(R"("normalizer": {"type": "Sequence", "normalizers": [{"type": "NFKC"}]},)"), "NFKC"},
      {json_files(R"("normalizer": {"type": "Replace", "pattern": {"Regex": "a+"}, "content": ""},)"), "a+"},
      {json_files(R"("pre_tokenizer": {"type": "Digits"},)"), "Digits"},
      {json_files(R"("pre_tokenizer": {"type": "ByteLevel", "use_regex": false},)"), "use_regex"},
      {json_files(R"("pre_tokenizer": {"type": "ByteLevel"},)"), "WordPiece with the ByteLevel"},
      {json_files(R"("post_processor": {"type": "Novel"},)"), "Novel"},
      {json_files(R"("truncation": {"direction": "Left"},)"), "Left"},
      {json_files("", R"({"type": "WordLevel", "vocab": {"a": 0}})"), "WordLevel"},
      {bpe(R"("dropout": 0.1)"), "dropout"},
      {bpe(R"("byte_fallback": true)"), "byte_fallback"},
      {bpe(R"("ignore_merges": true)"), "ignore_merges"},
      {bpe(R"("end_of_word_suffix": "</w>")"), "end_of_word_suffix"},
      {with_config(bert_files(), R"({"tokenizer_class": "BertJapaneseTokenizer"})"), "BertJapaneseTokenizer"},
      {with_config(bert_files(), R"({"never_split": ["a,b"]})"), "never_split"},
      {with_config(bert_files(), R"({"split_special_tokens": true})"), "split_special_tokens"},
      {with(xlmr_files(), "config.json", R"({"model_type": "camembert"})"), "camembert"},
      {sentencepiece_bpe, "UNIGRAM"}};
  for (const auto& [files, name] : cases) {
    EXPECT_THAT(load_refusal(files), AllOf(HasSubstr(name), HasSubstr("is not implemented")));
  }
}

TEST(Load, RefusesDamagedFilesNamingTheCause) {
  const std::vector<std::pair<Files, std::string>> cases = {
      {{}, "no tokenizer"},
      {{{"vocab.txt", ""}}, "vocabulary is empty"},
      {{{"vocab.txt", "caf\xE9\n"}}, "vocab.txt: not valid UTF-8"},
      {{{"vocab.txt", "[CLS]\n[SEP]\n"}}, "unk_token"},
      {{{"vocab.txt", "[UNK]\n[SEP]\n"}}, "cls_token"},
      {{{"vocab.json", R"({"a": 0})"}}, "merges.txt"},
      {with(roberta_files(), "merges.txt", "a b\nc c\n"), "merges.txt: merge 2"},
      {with(roberta_files(), "merges.txt", "ab\n"), "not two tokens"},
      {{{"tokenizer.json", ""}}, "tokenizer.json: not valid JSON"},
      {{{"tokenizer.json", "{}"}}, "\"model\" is missing"},
      {json_files("", R"({"vocab": {"a": 99999999999}})"), "99999999999"},
      {json_files("", R"({"vocab": {"a": 0, "b": 0}})"), "both have id 0"},
      {json_files("", R"({"unk_id": 1, "vocab": [["a", 0]]})"), "unk_id 1"},
      {json_files("", R"({"unk_id": 0, "vocab": [["a", "x"]]})"), "not a finite number"},
      {json_files(R"("post_processor": {"type": "BertProcessing", "cls": ["?", 0], "sep": ["s", 9]},)"),
       "id \"9\""},
      {xlmr_files("short"), "precompiled_charsmap is damaged"}};
  for (const auto& [files, cause] : cases) EXPECT_THAT(load_refusal(files), HasSubstr(cause));
}

}  // namespace
}  // namespace tamis::text
