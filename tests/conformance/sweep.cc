#include "tests/conformance/sweep.h"

#include <array>
#include <numeric>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace warpmill::conformance {
namespace {

// Each has divisors, to cut segments by.
constexpr size_t kShortLengths[] = {0, 1, 2, 33, 1025};
constexpr size_t kLateLengths[] = {0, 1, 300};
constexpr size_t kLongLengths[] = {8193, 70'007};
constexpr size_t kGpuLengths[] = {512, 4096, 32'768, 300'003};

// A number that follows from the current test's name.
size_t TestTurn() {
  const std::string_view name = testing::UnitTest::GetInstance()->current_test_info()->name();
  return std::accumulate(name.begin(), name.end(), size_t{0});
}

// Neighbours in a list of types are much alike, so this takes every fifth.
std::vector<ref::Type> Pick(std::span<const ref::Type> types, size_t count) {
  std::vector<ref::Type> picked;
  picked.reserve(count);
  for (size_t i = 0; i < count; ++i) picked.push_back(types[(TestTurn() + 5 * i) % types.size()]);
  return picked;
}

size_t IndexOf(const ref::Type& type) { return static_cast<size_t>(ToClient(type)); }

}  // namespace

std::vector<ref::Type> SomeTypes(std::span<const ref::Type> types, size_t count) {
  return OnGpu() ? Pick(types, count) : std::vector(types.begin(), types.end());
}

ref::Type Case::Partner(std::span<const ref::Type> among) const {
  return among[(TestTurn() + 3 * IndexOf(type)) % among.size()];
}

Array Case::Tied(size_t each, const ref::Type& of) {
  return Input(conformance::Tied(of, length, length / each + 2, ++calls_));
}

ref::Array Case::Offsets() {
  return conformance::Offsets(length, kCuts[(length + IndexOf(type) + ++calls_) % kCuts.size()]);
}

Segments Case::Segmented(Segments::Kind kind) {
  if (kind == Segments::Kind::kOffsets) return Segments::ByOffsets(Input(Offsets()));
  if (kind == Segments::Kind::kKeys)
    return Segments::ByKeys({Input(RunKeys(ref::kFloat32, Offsets()))});
  std::vector<size_t> divisors = {1};
  for (size_t each = 2; each <= length; ++each) {
    if (length % each == 0) divisors.push_back(each);
  }
  return Segments::ByLength(divisors[(IndexOf(type) + ++calls_) % divisors.size()]);
}

void Sweep(std::span<const ref::Type> types, size_t count, absl::FunctionRef<void(Case&)> fill) {
  size_t jobs = TestTurn();
  const auto run = [&](const ref::Type& type, std::span<const size_t> lengths, size_t turn,
                       bool thin, bool late = false) {
    for (const size_t length : lengths) {
      if (testing::Test::HasFailure()) return;
      SCOPED_TRACE(absl::StrCat("with ", length, " of ", type.name));
      Layout layout = Layout::ForTurn(++jobs);
      layout.spare = jobs % 2 * length;
      layout.late_lengths = late;
      Case one(layout, type, length, turn, thin);
      fill(one);
      if (thin) one.Run();
      else one.RunFusedAndUnfused();
    }
  };
  for (const ref::Type& type : OnGpu() ? types.first(0) : types) {
    run(type, kShortLengths, 0, /*thin=*/false);
    run(type, kLateLengths, 0, /*thin=*/false, /*late=*/true);
  }
  for (size_t turn = 0; const ref::Type& type : Pick(types, count)) {
    if (OnGpu()) run(type, kShortLengths, turn, /*thin=*/true);
    run(type, kLongLengths, turn, /*thin=*/true);
    if (OnGpu()) run(type, kGpuLengths, turn, /*thin=*/true);
    // These give a GPU more kernels, so there only some tests have them.
    if (turn == 0 && (!OnGpu() || TestTurn() % 4 == 0))
      run(type, std::array<size_t, 2>{0, 9009}, turn, /*thin=*/true, /*late=*/true);
    ++turn;
  }
}

}  // namespace warpmill::conformance
