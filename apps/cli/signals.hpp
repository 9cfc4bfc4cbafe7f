// What signals do to the program.
#pragma once

#include <filesystem>

namespace tamis::cli {

// Makes a closed pipe or a file-size limit a failed write, which is reported, in place of a silent death.
void report_failed_writes();

// From now on the first Ctrl-C, SIGTERM or hang-up only sets stop_signalled(); the second ends the process.
// `notice` is a literal, which the first one prints.
void stop_gently_on_signal(const char* notice);
bool stop_signalled();

// SIGUSR1 then asks for a stop too: mpirun passes it on, whereas it follows its own SIGTERM with a SIGKILL.
void stop_gently_on_launchers_signal();

void withdraw_stop_notice();

// Those signals delete `file` before they end the process. An empty path withdraws the request.
void remove_on_signal(const std::filesystem::path& file);

}  // namespace tamis::cli
