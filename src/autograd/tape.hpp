// Records a forward pass, and plays it backwards.
#pragma once

#include <array>
#include <functional>
#include <memory_resource>
#include <unordered_map>
#include <utility>
#include <vector>

#include "autograd/parameter.hpp"
#include "autograd/replay.hpp"
#include "backend/backend.hpp"

namespace tamis {

namespace nn {
class Tracer;
}

// A value in the forward pass. It must not outlive its tape.
struct Tensor {
  static constexpr int kConstant = -1;

  Buffer value;
  Buffer operand;        // if present, `value` in the type that matmuls read
  int slot = kConstant;  // where the tape keeps its gradient, if it needs one
};

class Tape {
 public:
  using Parameters = std::array<const Parameter*, 2>;  // of one operation; either may be null

  explicit Tape(Backend& backend) : backend_(backend), arena_(backend.memory()), replay_(backend) {}
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape() { clear(); }

  // Starts a pass. Only a training pass is recorded, and only it has dropout.
  void begin(bool training);
  // Starts a pass that is recorded and has no dropout.
  void begin_explaining();

  // Counts a parameter among those of this pass, even if no operation uses it.
  void expect(const Parameter& parameter) {
    if (recording_ && parameter.trainable()) uses_.try_emplace(&parameter);
  }

  // Fills the gradients of the pass's parameters, or adds to them. Each is the sum over the parameter's uses,
  // which is zero if none of them leads to `output`.
  void backward(const Tensor& output, Buffer gradient, bool accumulate);

  // Gives part(input), and keeps none of its activations: the backward pass calls it again, with the same
  // dropout, and gives the same gradients. It must read no other tensor, and must not call this in turn.
  Tensor recomputed(const Tensor& input, std::function<Tensor(const Tensor&)> part);

  Backend& backend() const { return backend_; }
  Arena& arena() { return arena_; }
  Arena& host_arena() { return backend_.on_host() ? arena_ : host_arena_; }
  Replay& replay() { return replay_; }
  Buffer like(const Matrix& shape) { return arena_.allocate(shape.dtype, shape.rows, shape.cols); }

  // If set, is shown the input of each dense layer. It may use the back end.
  std::function<void(const Parameter& weight, const Matrix& input)> watcher;

  // If set, is shown the operands of each attention.
  std::function<void(const op::Attention& attention)> attention_watcher;

  // If set, is told of each of the pass's trainable parameters once, as soon as its gradient is complete.
  std::function<void(const Parameter& parameter)> gradient_watcher;

  // If set, gives the words' vectors in place of their rows of the vocabulary.
  std::function<Tensor(const Parameter& vocabulary)> word_vectors;

  // If set, a recorded pass uses the back end's fast matmuls, except in `precise` layers.
  bool fast = false;
  // If set with `fast`, the batch is one row at so many points of a path.
  Index path_points = 0;

  // If set, is told of each function in place of computing it.
  nn::Tracer* tracer = nullptr;

  // For operations, going forward.

  bool recording() const { return recording_; }
  Matmuls& matmuls(const Dense& dense) const {
    if (dense.precise) return backend_;
    if (!fast || !recording_ || dense.of_table) return backend_.encoder_matmuls();
    return path_points > 0 ? backend_.path_matmuls(path_points) : backend_.fast_matmuls();
  }
  Dropout dropout(float rate, const Sequences& rows) { return {training_ ? rate : 0, sites_++, rows.keys}; }

  // For a result that is small beside its cost: a recomputed part keeps it.
  template <class Compute>
  Buffer computed_once(const Compute& compute) {
    if (repeating_) return std::move(spared_[next_spared_++]);
    Buffer result = compute();
    if (sparing_) spared_.push_back(result);
    return result;
  }

  // Notes that an operation reads `input`, and returns its slot.
  int read(const Tensor& input);

  // Whether an operation with these inputs is to be recorded.
  bool wants(std::initializer_list<int> slots, const Parameters& parameters = {}) const;

  // Gives `output` a slot. The backward pass will call step(gradient of the output, times `slope` if given),
  // which must write the gradient of each trainable one of `parameters`.
  template <class Step>
  void record(Tensor& output, Step step, const Parameters& parameters = {}, Buffer slope = {}) {
    output.slot = static_cast<int>(nodes_.size());
    nodes_.push_back(allocator_.new_object<NodeWith<Step>>(std::move(step)));
    nodes_.back()->slope = std::move(slope);
    use(parameters);
  }

  // For operations, going backward.

  // Whether the step is to add to its parameters' gradients, rather than overwrite them.
  bool accumulating() const { return accumulating_; }
  void add_gradient(int slot, Buffer gradient);

  // The gradient so far, for an operation that can add to it in place. Absent at first.
  Buffer& gradient(int slot) { return nodes_[slot]->gradient; }

  // The only reader of an activation may take over the multiplication by its slope, to fuse it.
  Buffer take_slope(int slot) {
    return nodes_[slot]->readers == 1 ? std::move(nodes_[slot]->slope) : Buffer();
  }

 private:
  using Allocator = std::pmr::polymorphic_allocator<>;

  struct Node {
    virtual ~Node() = default;
    virtual void step_back(const Buffer& output_gradient) = 0;
    virtual void destroy(Allocator allocator) = 0;

    Buffer gradient;
    Buffer slope;
    Parameters trained{};
    int readers = 0;
  };

  template <class Step>
  struct NodeWith final : Node {
    explicit NodeWith(Step&& recorded) : step(std::move(recorded)) {}
    void step_back(const Buffer& output_gradient) override { step(output_gradient); }
    void destroy(Allocator allocator) override { allocator.delete_object(this); }

    Step step;
  };

  struct Uses {
    int left = 0;          // that the backward pass has still to meet
    bool written = false;  // whether the gradient holds anything to keep
  };

  void use(const Parameters& parameters);
  void unwind_to(std::size_t nodes_left);
  void step_back(Node& node);
  void clear_if_unwritten(const Parameter& parameter);
  void complete(const Parameter& parameter);
  void drop_last();
  void clear();

  Backend& backend_;
  Arena arena_;
  Arena host_arena_;
  Replay replay_;
  std::pmr::unsynchronized_pool_resource node_memory_;
  Allocator allocator_{&node_memory_};
  std::vector<Node*> nodes_;
  std::pmr::unordered_map<const Parameter*, Uses> uses_{&node_memory_};
  std::uint32_t sites_ = 0;
  bool training_ = false;
  bool recording_ = false;
  bool accumulating_ = false;
  bool sparing_ = false;    // in the first run of a recomputed part
  bool repeating_ = false;  // in its second
  std::vector<Buffer> spared_;
  std::size_t next_spared_ = 0;
};

}  // namespace tamis
