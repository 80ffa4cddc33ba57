// A layer-4 load balancer on the loopback interface.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <string>
#include <thread>
#include <vector>

#include "base/descriptor.h"
#include "base/mutex.h"

namespace warpmill {

// A bound socket, which refuses connections until it is told to listen.
struct ReservedPort {
  ReservedPort();

  Descriptor socket;
  std::string address;
};

// Hands each new connection to the next of its backends, in turn. Thread-safe.
class Relay {
 public:
  // Each is 127.0.0.1:PORT.
  explicit Relay(std::vector<std::string> backends);
  ~Relay();

  const std::string& address() const { return port_.address; }

  // For new connections, starting with the first.
  void SetBackends(std::vector<std::string> backends);
  // Breaks the connection of this number, counting from 0 in the order in which they came.
  void Cut(size_t connection);
  // For each connection so far, the bytes that it has carried either way.
  std::vector<int64_t> Traffic() const;

 private:
  struct Pipe;

  void Accept();

  const ReservedPort port_;
  mutable Mutex mutex_;
  std::vector<std::string> backends_ ABSL_GUARDED_BY(mutex_);
  size_t turn_ ABSL_GUARDED_BY(mutex_) = 0;
  std::list<Pipe> pipes_ ABSL_GUARDED_BY(mutex_);
  std::jthread acceptor_;
};

}  // namespace warpmill
