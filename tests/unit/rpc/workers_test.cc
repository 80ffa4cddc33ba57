#include "server/rpc/workers.h"

#include <pthread.h>

#include <chrono>
#include <latch>

#include "tests/support/eventually.h"
#include "tests/support/status.h"

namespace warpmill::rpc {
namespace {

using absl::StatusCode;
using testing::HasSubstr;

TEST(WorkersTest, ThreadsAreBoundedAndExpireBesideATrickleOfTasks) {
  constexpr int kThreads = 16;
  std::latch gate(1);
  Workers workers({.max_threads = kThreads,
                   .max_per_party = kThreads,
                   .idle_time = std::chrono::milliseconds(100)});
  for (int i = 0; i < kThreads; ++i) EXPECT_OK(workers.Start(0, [&] { gate.wait(); }));
  EXPECT_THAT(workers.Start(1, [] {}),
              StatusIs(StatusCode::kResourceExhausted, HasSubstr("all 16")));
  gate.count_down();
  EXPECT_TRUE(
      Eventually([&] { return workers.Start(1, [] {}).ok() && workers.threads() < kThreads / 2; }));
  EXPECT_TRUE(Eventually([&] { return workers.threads() == 0; }));
}

TEST(WorkersTest, OnePartyCannotTakeAllThreads) {
  std::latch gate(1);
  Workers workers({.max_threads = 4, .max_per_party = 2});
  for (int i = 0; i < 2; ++i) EXPECT_OK(workers.Start(0, [&] { gate.wait(); }));
  EXPECT_THAT(workers.Start(0, [] {}),
              StatusIs(StatusCode::kResourceExhausted, HasSubstr("hold 2 threads")));
  EXPECT_OK(workers.Start(1, [] {}));
  gate.count_down();
  EXPECT_TRUE(Eventually([&] { return workers.Start(0, [] {}).ok(); }));
}

TEST(WorkersTest, AThreadThatCannotStartIsARefusal) {
  pthread_attr_t usual;
  pthread_attr_t vast;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&vast);
  pthread_attr_setstacksize(&vast, size_t{1} << 60);
  int runs = 0;
  {
    Workers workers({.max_threads = 1, .max_per_party = 1, .idle_time = std::chrono::hours(1)});
    pthread_setattr_default_np(&vast);
    EXPECT_THAT(workers.Start(0, [&] { ++runs; }),
                StatusIs(StatusCode::kResourceExhausted, HasSubstr("cannot start a thread")));
    pthread_setattr_default_np(&usual);
    EXPECT_OK(workers.Start(0, [&] { ++runs; }));
  }
  EXPECT_EQ(runs, 1);
  pthread_attr_destroy(&vast);
  pthread_attr_destroy(&usual);
}

}  // namespace
}  // namespace warpmill::rpc
