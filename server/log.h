#pragma once

namespace warpmill {

// Sends the log to standard error. Anyone who reaches a port can make gRPC write a line, with a
// failed handshake for one, so libraries get only a few lines a minute. Comes before any thread.
void StartLog();

}  // namespace warpmill
