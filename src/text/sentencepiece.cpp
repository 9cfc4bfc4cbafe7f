// Reads a SentencePiece model. Its own library has no call that gives the normalizer's table.
#include <array>
#include <bit>
#include <charconv>

#include "base/errors.hpp"
#include "base/proto.hpp"
#include "text/tables.hpp"

namespace tamis::text {
namespace {

// Field numbers here and below are those of sentencepiece_model.proto.
struct ScoredPiece {
  std::string_view text;
  float score = 0;
  bool control = false;
  bool unknown = false;
};

ScoredPiece read_piece(std::string_view bytes, const std::string& where) {
  const ProtoMessage piece(bytes, where);
  if (!is_utf8(piece.text(1))) refuse_damaged(where, "a piece is not UTF-8");
  return {piece.text(1), std::bit_cast<float>(static_cast<std::uint32_t>(piece.integer(2))),
          piece.integer(3) == 3, piece.integer(3) == 2};
}

[[noreturn]] void refuse_setting(std::string_view setting, const std::string& where) {
  refuse("{}: {} is not implemented; use a folder that has tokenizer.json", where, setting);
}

SentencePieceExtras read_settings(const ProtoMessage& model, const std::string& where) {
  // The normalizer comes last, so a file cut between two pieces lacks it.
  if (model.texts(1).size() < 3 || model.texts(3).empty())
    refuse_damaged(where, "it is not a whole SentencePiece model");
  const ProtoMessage trainer = model.message(2);
  for (const std::int64_t type : trainer.integers(3)) {
    if (type != 1) refuse_setting("a model_type other than UNIGRAM", where);
  }
  if (trainer.integer(24) != 0) refuse_setting("treat_whitespace_as_suffix", where);
  return {.charsmap = std::string(model.message(3).text(2)), .byte_fallback = trainer.integer(35) != 0};
}

// The score goes through the digits that tokenizer.json would hold, so both files give the same tokens.
void add_piece(const ScoredPiece& piece, Tables& tables, const std::string& where) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), double{piece.score}).ptr;
  tables.add_scored(piece.text, {digits.data(), end}, where);
}

}  // namespace

SentencePieceExtras read_plain_sentencepiece(const fs::path& path, Tables& tables) {
  const std::string where = path.string();
  const std::string bytes = read_file(path);
  tables.reserve_for(bytes.size());
  const ProtoMessage model(bytes, where);
  SentencePieceExtras extras = read_settings(model, where);
  for (const std::string_view message : model.texts(1)) {
    const ScoredPiece piece = read_piece(message, where);
    if (piece.unknown) extras.unknown = static_cast<std::int32_t>(tables.scores.size());
    if (piece.control || piece.unknown) extras.control_tokens.emplace_back(piece.text);
    add_piece(piece, tables, where);
  }
  if (extras.unknown == kNoToken) refuse_damaged(where, "it has no unknown piece");
  tables.vocabulary.index();
  return extras;
}

SentencePieceExtras read_sentencepiece(const fs::path& path, Tables& tables,
                                       std::span<const std::string> dictionary) {
  constexpr std::array<std::string_view, 3> kOpening = {"<unk>", "<s>", "</s>"};
  const std::string where = path.string();
  const std::string bytes = read_file(path);
  tables.reserve_for(bytes.size());
  for (const std::string_view token : {"<s>", "<pad>", "</s>", "<unk>"}) add_piece({token}, tables, where);

  const ProtoMessage model(bytes, where);
  const std::vector<std::string_view> pieces = model.texts(1);
  SentencePieceExtras extras = read_settings(model, where);
  for (std::size_t id = 0; id < kOpening.size(); ++id) {
    if (const std::string_view text = read_piece(pieces[id], where).text; text != kOpening[id]) {
      refuse("{}: piece {} is {}, but XLM-R's is {}; use a folder that has tokenizer.json", where, id,
             in_quotes(text), in_quotes(kOpening[id]));
    }
  }
  std::size_t line = 0;
  for (; line + kOpening.size() < pieces.size(); ++line) {
    const ScoredPiece piece = read_piece(pieces[line + kOpening.size()], where);
    if (!dictionary.empty() && (line >= dictionary.size() || dictionary[line] != piece.text)) {
      refuse("{}: line {} of dict.txt is not its piece {}; only XLM-R's numbering is implemented", where,
             line + 1, in_quotes(piece.text));
    }
    add_piece(piece, tables, where);
    if (piece.control) extras.control_tokens.emplace_back(piece.text);
  }
  for (; line < dictionary.size(); ++line)
    add_piece({dictionary[line], static_cast<float>(tables.scores.back())}, tables, where);
  add_piece({"<mask>"}, tables, where);
  tables.vocabulary.index();
  return extras;
}

}  // namespace tamis::text
