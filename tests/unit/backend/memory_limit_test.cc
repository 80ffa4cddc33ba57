#include "base/memory_limit.h"

#include "gtest/gtest.h"
#include "tests/unit/backend/scratch_directory.h"

namespace warpmill::backend {
namespace {

TEST(HostMemoryLimitTest, TakesTheLowestLimitAboveTheGroup) {
  const ScratchDirectory root;
  EXPECT_GT(HostMemoryLimit(root.path()), 3000);
  root.Write("proc/self/cgroup", "0::/a/b/c\n");
  root.Write("sys/fs/cgroup/a/b/c/memory.max", "max\n");
  root.Write("sys/fs/cgroup/a/b/memory.max", "3000\n");
  root.Write("sys/fs/cgroup/a/memory.max", "2000\n");
  EXPECT_EQ(HostMemoryLimit(root.path()), 2000);
}

TEST(HostMemoryLimitTest, ReadsVersionOneInAContainer) {
  const ScratchDirectory root;
  root.Write("proc/self/cgroup", "5:cpu:/pod\n4:memory:/pod\n");
  root.Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n");
  EXPECT_EQ(HostMemoryLimit(root.path()), 1000);
}

}  // namespace
}  // namespace warpmill::backend
