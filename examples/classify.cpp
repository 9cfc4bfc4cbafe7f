// Classifies each text on the command line: classify MODEL TEXT...
#include <iostream>
#include <tamis/tamis.hpp>
#include <vector>

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: classify MODEL TEXT...\n";
    return 2;
  }
  std::vector<tamis::Text> texts;
  for (int i = 2; i < argc; ++i) texts.push_back({.first = argv[i]});

  try {
    const tamis::Model model = tamis::Model::load(argv[1]);
    // All the texts go in one call, which batches them.
    for (const tamis::Prediction& prediction : model.predict(texts)) {
      for (const int label : prediction.labels) {
        std::cout << model.info().labels[label] << ' ' << prediction.scores[label] << ' ';
      }
      std::cout << '\n';
    }
  } catch (const tamis::InputError& error) {
    std::cerr << error.what() << '\n';
    return 2;
  } catch (const tamis::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
