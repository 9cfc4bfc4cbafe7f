// tamis-arrow VERSION read [COLUMN...], and tamis-arrow VERSION write. Only the library starts it.
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "data/workers/arrow_worker.hpp"

namespace tamis::data {
namespace {

// Arrow's messages may have several lines, and bytes of the file.
std::string one_line(std::string message) {
  message.resize(std::min({message.find('\n'), message.size(), std::size_t{200}}));
  std::ranges::replace_if(
      message, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return message;
}

}  // namespace

void send_frame(Tag tag, std::string_view bytes) {
  static std::string frames;
  append_frame(frames, tag, bytes);
  const bool last = tag == Tag::end || tag == Tag::refusal || tag == Tag::failure;
  if (!last && frames.size() < (1U << 16U)) return;
  if (std::fwrite(frames.data(), 1, frames.size(), stdout) != frames.size() || std::fflush(stdout) != 0)
    std::_Exit(1);
  frames.clear();
}

Frame receive_frame() {
  std::array<char, kFrameHeadBytes> head{};
  if (std::fread(head.data(), 1, head.size(), stdin) != head.size()) std::_Exit(1);
  Frame frame{static_cast<Tag>(head[0]), std::string(frame_size(head.data()), '\0')};
  if (std::fread(frame.bytes.data(), 1, frame.bytes.size(), stdin) != frame.bytes.size()) std::_Exit(1);
  return frame;
}

}  // namespace tamis::data

int main(int count, char** words) {
  using namespace tamis::data;
  const std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.size() < 2 || arguments[0] != TAMIS_VERSION) {
    (void)std::fputs("this tamis-arrow serves Tamis " TAMIS_VERSION ", which starts it\n", stderr);
    return 2;
  }
  const bool reading = arguments[1] == "read";
  try {
    reading ? read_rows(std::span(arguments).subspan(2)) : write_rows();
    send_frame(Tag::end);
  } catch (const Refusal& refusal) {
    send_frame(Tag::refusal, refusal.what());
  } catch (const std::exception& error) {
    const std::string why = one_line(error.what());
    reading ? send_frame(Tag::refusal, "damaged or cut short (" + why + "); copy or download it again")
            : send_frame(Tag::failure, "cannot write it: " + why);
  }
  // Arrow's threads may still be reading ahead.
  std::_Exit(0);
}
