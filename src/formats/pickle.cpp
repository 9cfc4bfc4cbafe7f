#include "formats/pickle.hpp"

#include <bit>
#include <map>

namespace tamis::formats {
namespace {

using Kind = Pickled::Kind;

// A large model with its optimiser takes about 100,000. The limit bounds the time, and the memory to 200 MB.
constexpr int kMostInstructions = 1'500'000;

// The instructions are those of protocols 2 to 5, as Python's pickletools lists them.
class PickleMachine {
 public:
  PickleMachine(Cursor& input, std::deque<Pickled>& values, Pickle::Trailer trailer)
      : input_(input), values_(values), trailer_(trailer) {}

  const Pickled* run() {
    for (int count = 0; count < kMostInstructions; ++count) {
      const auto code = input_.read<std::uint8_t>();
      if (code == '.') return pop();
      if (!load_scalar(code) && !build_container(code) && !record_call(code) && !move_values(code))
        input_.damaged(fmt::format("the pickle has the unknown instruction 0x{:02x}", code));
    }
    refuse("{}: its pickle has over {} instructions, far more than a model needs", input_.where(),
           kMostInstructions);
  }

 private:
  bool load_scalar(std::uint8_t code) {
    const auto integer = [&](std::int64_t value) { return push({.kind = Kind::integer, .integer = value}); };
    const auto text = [&](std::uint64_t size) {
      return push({.kind = Kind::text, .text = input_.take(size)});
    };
    switch (code) {
      case 'N':
        return push({});
      case 0x88:
        return integer(1);
      case 0x89:
        return integer(0);
      case 'K':
        return integer(input_.read<std::uint8_t>());
      case 'M':
        return integer(input_.read<std::uint16_t>());
      case 'J':
        return integer(input_.read<std::int32_t>());
      case 0x8a:
        return integer(read_long(input_.read<std::uint8_t>()));
      case 0x8b:
        return integer(read_long(input_.read<std::uint32_t>()));
      case 'G':
        return push({.kind = Kind::real,
                     .real = std::bit_cast<double>(__builtin_bswap64(input_.read<std::uint64_t>()))});
      case 'U':
      case 'C':
      case 0x8c:
        return text(input_.read<std::uint8_t>());
      case 'T':
      case 'X':
      case 'B':
        return text(input_.read<std::uint32_t>());
      case 0x8d:
      case 0x8e:
      case 0x96:
        return text(input_.read<std::uint64_t>());
      default:
        return false;
    }
  }

  bool build_container(std::uint8_t code) {
    switch (code) {
      case ')':
      case ']':
      case 0x8f:
        return push({.kind = Kind::sequence});
      case '}':
        return push({.kind = Kind::dict});
      case 't':
      case 'l':
      case 0x91:
        return push({.kind = Kind::sequence, .items = pop_to_mark()});
      case 'd':
        return push({.kind = Kind::dict, .items = pop_to_mark()});
      case 0x85:
      case 0x86:
      case 0x87:
        return push({.kind = Kind::sequence, .items = pop_some(code - 0x84)});
      case 'a':
        return extend(pop_some(1));
      case 's':
        return extend(pop_some(2));
      case 'e':
      case 'u':
      case 0x90:
        return extend(pop_to_mark());
      default:
        return false;
    }
  }

  bool record_call(std::uint8_t code) {
    switch (code) {
      case 'c': {
        const std::string_view module = read_line();
        return push({.kind = Kind::global, .text = read_line(), .module = module});
      }
      case 0x93: {
        const auto names = pop_some(2);
        return push({.kind = Kind::global, .text = names[1]->text, .module = names[0]->text});
      }
      case 'R':
      case 0x81:
      case 0x92: {
        const auto call = pop_some(code == 0x92 ? 3 : 2);
        return push(
            {.kind = Kind::object, .text = call[0]->text, .module = call[0]->module, .arguments = call[1]});
      }
      case 'b': {
        const Pickled* state = pop();
        top()->state = state;
        if (trailer_ != nullptr) top()->trailer = trailer_(*top(), input_);
        return true;
      }
      case 'Q':
        return push({.kind = Kind::persistent, .arguments = pop()});
      default:
        return false;
    }
  }

  bool move_values(std::uint8_t code) {
    switch (code) {
      case 0x80:
        input_.take(1);
        break;
      case 0x95:
        input_.take(8);
        break;
      case '(':
        marks_.push_back(stack_.size());
        break;
      case '0':
        pop();
        break;
      case '1':
        pop_to_mark();
        break;
      case '2':
        stack_.push_back(top());
        break;
      case 'q':
        memo_[input_.read<std::uint8_t>()] = top();
        break;
      case 'r':
        memo_[input_.read<std::uint32_t>()] = top();
        break;
      case 0x94:
        memo_.emplace(memo_.size(), top());
        break;
      case 'h':
        recall(input_.read<std::uint8_t>());
        break;
      case 'j':
        recall(input_.read<std::uint32_t>());
        break;
      default:
        return false;
    }
    return true;
  }

  std::int64_t read_long(std::uint64_t size) {
    const std::string_view bytes = input_.take(size);
    if (size == 0 || size > sizeof(std::int64_t)) return 0;
    std::int64_t value = static_cast<std::int8_t>(bytes.back()) < 0 ? -1 : 0;
    std::memcpy(&value, bytes.data(), size);
    return value;
  }

  std::string_view read_line() {
    const std::string_view line = input_.take(input_.rest().find('\n'));
    input_.take(1);
    return line;
  }

  void recall(std::size_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) input_.damaged("the pickle refers to a value that it never gave");
    stack_.push_back(found->second);
  }

  bool push(Pickled value) {
    stack_.push_back(&values_.emplace_back(std::move(value)));
    return true;
  }

  bool extend(const std::vector<const Pickled*>& more) {
    std::vector<const Pickled*>& items = top()->items;
    items.insert(items.end(), more.begin(), more.end());
    return true;
  }

  void require(std::size_t count) const {
    if (stack_.size() < count + (marks_.empty() ? 0 : marks_.back()))
      input_.damaged("the pickle lacks a value");
  }

  Pickled* top() const {
    require(1);
    return stack_.back();
  }

  const Pickled* pop() { return pop_some(1).front(); }

  std::vector<const Pickled*> pop_some(std::size_t count) {
    require(count);
    std::vector<const Pickled*> taken(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return taken;
  }

  std::vector<const Pickled*> pop_to_mark() {
    if (marks_.empty()) input_.damaged("the pickle lacks a mark");
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop_some(count);
  }

  Cursor& input_;
  std::deque<Pickled>& values_;
  Pickle::Trailer trailer_;
  std::vector<Pickled*> stack_;
  std::vector<std::size_t> marks_;
  std::map<std::size_t, Pickled*> memo_;
};

const Pickled* member_of(const Pickled* holder, std::string_view key) {
  if (holder == nullptr || (holder->kind != Kind::dict && holder->kind != Kind::object)) return nullptr;
  for (const Pickled* table : {holder, holder->state}) {
    for (std::size_t i = 1; table != nullptr && i < table->items.size(); i += 2) {
      if (table->items[i - 1]->kind == Kind::text && table->items[i - 1]->text == key) return table->items[i];
    }
  }
  return nullptr;
}

}  // namespace

const Pickled* Pickled::find(std::string_view key) const {
  const Pickled* found = member_of(module.starts_with("omegaconf") ? member_of(this, "_content") : this, key);
  if (found != nullptr && found->module == "omegaconf.nodes") found = member_of(found, "_val");
  return found != nullptr && found->kind != Kind::none ? found : nullptr;
}

Pickle::Pickle(Cursor& input, Trailer trailer) : root_(PickleMachine(input, values_, trailer).run()) {}

}  // namespace tamis::formats
