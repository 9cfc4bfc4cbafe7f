// Composed characters, and those that fall back to their bytes. The values are those of `tokenizers`.
#include "text/decoder.hpp"
#include "text/tiny_tokenizers.hpp"

namespace tamis::text {
namespace {

// As mmBERT's.
Files character_bpe_files() {
  return json_files(
      R"("normalizer": {"type": "NFC"}, "pre_tokenizer": {"type": "Metaspace", "replacement": "▁"},
         "decoder": {"type": "Sequence", "decoders": [{"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
                                                      {"type": "ByteFallback"}, {"type": "Fuse"}]},)",
      R"({"type": "BPE", "unk_token": "?", "byte_fallback": true, "fuse_unk": true, "merges": [["▁", "a"]],
          "vocab": {"?": 0, "▁": 1, "a": 2, "▁a": 3, "<0xC3>": 4, "<0xA9>": 5, "ậ": 6, "한": 7}})");
}

TEST(Characters, AreComposedAndStandForAllTheirParts) {
  const Tokenizer tokenizer = load_files(character_bpe_files());
  for (const std::string text : {"a\u0302\u0323", "a\u0323\u0302", "\u00e2\u0323", "\u1ead"}) {
    EXPECT_EQ(spelled(tokenizer, "a" + text), "▁a ậ");
    EXPECT_THAT(sources(tokenizer, "a" + text), ElementsAre("a", text));
  }
  EXPECT_EQ(spelled(tokenizer, "\u1112\u1161\u11ab"), "▁ 한");
}

TEST(Characters, FallBackToBytesOrElseToOneUnknownToken) {
  const Tokenizer tokenizer = load_files(character_bpe_files());
  EXPECT_EQ(spelled(tokenizer, "a e\u0301 买了a"), "▁a ▁ <0xC3> <0xA9> ▁ ? a");
}

TEST(Characters, AreDecodedFromTheirBytes) {
  const test::Scratch folder;
  for (const auto& [name, bytes] : character_bpe_files()) folder.write(name, bytes);
  const Decoder decoder(read_definition(folder.path()));
  EXPECT_EQ(decoder.decode(std::vector{3, 4, 5, 3, 4, 4, 5}, /*special_tokens=*/true),
            " aé a\uFFFD\uFFFD\uFFFD");
}

}  // namespace
}  // namespace tamis::text
