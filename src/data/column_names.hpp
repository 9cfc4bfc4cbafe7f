// The column names that have a usual meaning. All are spelled as column_key gives them.
#pragma once

#include <array>
#include <string_view>

#include "data/spelling.hpp"

namespace tamis::data {

// In each pair of lists, a name in the first wins over one in the second.
inline constexpr std::array<std::string_view, 2> kTextNames{
    "text",
    "sentence commenttext content comment review reviewtext reviewbody tweet tweettext message body "
    "document utterance texts texte texto testo"};

inline constexpr std::array<std::string_view, 2> kLabelNames{
    "label labels",
    "target class category categories sentiment intent topic emotion tag tags score rating stars "
    "polarity goldlabel isduplicate y"};

inline constexpr std::string_view kSpacyLabelName = "cats";

// Of a tagger's rows: the words, and in order of preference their tags or spans.
inline constexpr std::string_view kWordsNames = "tokens words token word";
inline constexpr std::string_view kTaggedNames =
    "nertags ner tags labels label entities spans ents tag nerlabels biotags slots annotations";

inline constexpr std::array<std::array<std::string_view, 2>, 11> kPairNames{{
    {"sentence1", "sentence2"},
    {"sentencea", "sentenceb"},
    {"text1", "text2"},
    {"texta", "textb"},
    {"text", "textpair"},
    {"premise", "hypothesis"},
    {"question1", "question2"},
    {"question", "sentence"},
    {"question", "passage"},
    {"query", "passage"},
    {"#1string", "#2string"},
}};

inline constexpr std::string_view kIdsName = "inputwordids";
inline constexpr std::string_view kMaskName = "inputmask";
inline constexpr std::string_view kSegmentsName = "allsegmentid";

// Columns about a row, which are neither its text nor its label unless the user says so.
inline constexpr std::string_view kBookkeepingNames =
    "id idx index uid guid uuid row rowid unnamed:0 lang language split fold date time timestamp createdat "
    "url user username author source filename weight inputwordids inputmask allsegmentid";

inline bool is_bookkeeping(const std::string& name) {
  const std::string words = folded(name);
  return is_one_of(column_key(name), kBookkeepingNames) || words.ends_with("_id") || words.ends_with(" id");
}

inline bool is_text_name(std::string_view key) {
  for (const auto& [first, second] : kPairNames) {
    if (key == first || key == second) return true;
  }
  return key == kIdsName || is_one_of(key, kTextNames[1]);
}

inline bool is_usual_name(std::string_view key) {
  return is_text_name(key) || is_one_of(key, kLabelNames[0]) || is_one_of(key, kLabelNames[1]) ||
         is_one_of(key, "id idx index lang");
}

}  // namespace tamis::data
