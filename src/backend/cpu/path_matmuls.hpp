// The explanation's shortcut. A token's vectors at many points of a smooth path lie close to a space of few
// dimensions, so only a basis of that space is multiplied.
#pragma once

#include "backend/cpu/matmul.hpp"

namespace tamis::cpu {

// For f32 operands and our own kernels: bf16's rounding hides the path's shape, and oneDNN's results depend
// on a row's place.
class PathMatmuls final : public Matmuls {
 public:
  // Fewer leave nothing to save.
  static constexpr Index kFewestPoints = 16;
  // Each row is matched within this share of the mean length of its token's rows. Attributions are far more
  // sensitive to an error in the activations than to one in the gradients.
  static constexpr float kError = 1e-3F;
  static constexpr float kGradientError = 1.5e-2F;

  // `inner` multiplies the basis.
  PathMatmuls(Workers& workers, TiledMatmuls& inner)
      : workers_(workers),
        inner_(inner),
        vectors_(workers.arena),
        shares_(workers.arena),
        images_(workers.arena) {}

  void linear(const op::Linear& args) override { run(Matmul::of(args), kError); }
  void input_gradient(const op::InputGradient& args) override { run(Matmul::of(args), kGradientError); }
  void weight_gradient(const op::WeightGradient& args) override { inner_.weight_gradient(args); }

  Index points = 0;

 private:
  void run(const Matmul& matmul, float error);

  Workers& workers_;
  TiledMatmuls& inner_;
  Scratch vectors_;
  Scratch shares_;
  Scratch images_;
};

}  // namespace tamis::cpu
