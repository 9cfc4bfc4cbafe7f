#include "train/output_folder.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/staged_folder.hpp"
#include "formats/safetensors.hpp"
#include "model/cascade_folder.hpp"
#include "model/sentence_modules.hpp"
#include "model/settings.hpp"
#include "report/report_seal.hpp"
#include "text/tokenizer.hpp"
#include "train/state.hpp"

namespace tamis::training {
namespace {

bool is_our_file(const fs::path& file) {
  const std::string name = file.filename().string();
  const auto tokenizer = text::kSavedFiles;
  return name == formats::kConfigFile || name == model::kSettingsFile || name == formats::kWeightsFile ||
         name == formats::kInt8WeightsFile || name == kStateFile || name == model::kKnownTextsFile ||
         name == formats::kAdapterConfigFile || name == formats::kAdapterWeightsFile ||
         model::is_sentence_module(file) || std::ranges::find(tokenizer, name) != tokenizer.end();
}

bool names_a_description(std::string_view name) {
  return name == report::kReportFile || name == report::kCardFile || name == report::kLogFile;
}

// What a killed process was writing: see temporary_beside.
bool is_leftover(const fs::path& file) {
  const std::string stem = file.stem().string();
  return stem.starts_with('.') && file.extension().string().starts_with(".tamis-") &&
         (is_our_file(stem.substr(1)) || names_a_description(stem.substr(1)));
}

// Holds nothing of the user's, and no part of a model.
bool is_disposable(const fs::path& file) {
  return is_leftover(file) || (names_a_description(file.filename().string()) && report::is_sealed(file));
}

// The run of a cascade's student, which stays as the user's own files do, or what that run was saving.
bool is_students(const fs::path& file) {
  return file.filename() == model::kStudentFolder || file.filename() == folder_aside(model::kStudentFolder) ||
         file.stem() == fmt::format(".{}", model::kStudentFolder);
}

// Earlier releases moved a folder aside under a name that may as well be the user's, so only a run comes
// back.
void recover_earlier_run(const fs::path& folder) {
  const fs::path aside = folder.string() + ".previous";
  std::error_code ignored;
  if (!fs::exists(folder, ignored) && fs::exists(aside / kStateFile, ignored))
    fs::rename(aside, folder, ignored);
}

}  // namespace

OutputFolder::OutputFolder(const fs::path& path) : path_(settled_path(path)) {
  make_folder_above(path);
  claim_.emplace(path);
  recover_earlier_run(path_);
  std::error_code error;
  const bool exists = fs::exists(path_, error);
  if (error) refuse("{}: cannot write there: {}", path.string(), error.message());
  if (exists) {
    if (!fs::is_directory(path_)) refuse("{}: is a file; @out must be a folder", path.string());
    if (access(path_.c_str(), R_OK | W_OK | X_OK) != 0)
      refuse("{}: cannot write there: {}", path.string(), system_message());
    if (fs::equivalent(path_, fs::current_path()))
      refuse("@out cannot be the current folder, as saving replaces it; name one inside it");
    const auto is_expected = [](const fs::path& file) { return is_disposable(file) || is_students(file); };
    if (!has_model() && !has_state() && !std::all_of(fs::directory_iterator(path_), {}, is_expected)) {
      refuse("{}: is not empty and Tamis did not make it; give @out a new or empty folder", path.string());
    }
    // Saving would delete it; and if it stayed, it would be added to the new model.
    if (const fs::path adapter = path_ / formats::kAdapterWeightsFile;
        fs::exists(adapter) ? formats::stated_checksum(adapter).empty() : formats::has_adapter(path_))
      refuse("{}: holds an adapter that Tamis did not make; give @out another folder", path.string());
    // Refuses a file of that name that is someone else's.
    model::read_settings_file(path_);
  }
  const StagedFolder trial(path_);
  for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(path_, error), {})) {
    if (is_leftover(entry)) fs::remove(entry);
  }
  // A mount point cannot be swapped, and hours of training would be lost in finding that out.
  if (exists && !same_file_system(path_, trial.path())) {
    refuse("{}: is a mount point, which saving cannot replace; give @out a folder inside it", path.string());
  }
}

fs::path OutputFolder::state_file() const { return path_ / kStateFile; }

bool OutputFolder::has_model() const {
  return !path_.empty() && (fs::exists(path_ / model::kSettingsFile) || model::is_cascade(path_));
}

void OutputFolder::require_no_float_model(const fs::path& as_given) const {
  const auto has_floats = [](const fs::path& folder) {
    return fs::exists(folder / formats::kWeightsFile) || formats::has_adapter(folder);
  };
  if (has_state() || std::ranges::any_of(model::replaced_folders(path_), has_floats))
    refuse("{}: holds a float model or an unfinished run; give @out another folder", as_given.string());
}

void OutputFolder::replace(const std::function<void(const fs::path&)>& write) const {
  if (path_.empty()) return;
  claim_->replace_folder([&](const fs::path& staged) {
    write(staged);
    if (!fs::exists(path_)) return;
    const std::vector<fs::path> replaced = model::replaced_folders(path_);
    for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
      const bool member = std::ranges::find(replaced, entry.path()) != replaced.end();
      if (member || is_our_file(entry.path()) || is_disposable(entry.path())) continue;
      fs::remove(staged / entry.path().filename());
      // Links, so that a log which is being written goes on growing.
      fs::copy(entry.path(), staged / entry.path().filename(),
               fs::copy_options::recursive | fs::copy_options::create_hard_links |
                   fs::copy_options::copy_symlinks);
    }
    fs::permissions(staged, fs::status(path_).permissions());
  });
}

void OutputFolder::replace_state(const std::function<void(const fs::path&)>& write) const {
  if (fs::exists(path_)) return write(state_file());
  replace([&](const fs::path& folder) { write(folder / kStateFile); });
}

bool OutputFolder::describe(std::string_view name, std::string_view text) const {
  if (path_.empty()) return false;
  const fs::path file = path_ / name;
  if (fs::exists(fs::symlink_status(file)) && !report::is_sealed(file)) return false;
  fs::create_directories(path_);
  write_file(file, text);
  return true;
}

void OutputFolder::remove_state() const {
  if (path_.empty()) return;
  bool removed = fs::remove(state_file());
  if (!has_model() && report::is_sealed(path_ / report::kLogFile))
    removed = fs::remove(path_ / report::kLogFile);
  if (removed && fs::is_empty(path_)) fs::remove(path_);
}

}  // namespace tamis::training
