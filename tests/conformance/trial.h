// Running a job, and holding its results against the reference's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tests/conformance/daemon.h"
#include "tests/reference/operations.h"
#include "warpmill/client.h"

namespace warpmill::conformance {

namespace ref = reference;

Type ToClient(const ref::Type& type);
void Store(const ref::Array& array, std::span<std::byte> to);
ref::Array Load(const AnyBuffer& buffer);

// Where an input comes from, or a result goes.
enum class Home {
  kOrdinary,  // Inline if it is small enough; a result goes to the client's pool.
  kInline,    // The same for an input; a result is asked for inline.
  kShared,    // Part of a shared buffer, between guard bytes.
  kResident,  // By Upload or Download.
};

struct Layout {
  // One of many; consecutive turns differ.
  static Layout ForTurn(size_t turn);

  Home input = Home::kShared;
  Home output = Home::kShared;
  // In elements past an aligned address, for kShared.
  size_t input_offset = 0;
  size_t output_offset = 0;
  // Elements of a kShared destination after the result, which must stay as they are.
  size_t spare = 0;
};

// One job. Its methods report what goes wrong as failures of the current test.
class Trial {
 public:
  explicit Trial(const Layout& layout, const Client& client = TheClient())
      : layout_(layout), client_(client) {}

  Array Input(const ref::Array& array);
  std::vector<Array> Inputs(const std::vector<ref::Array>& arrays);
  void Expect(const std::string& what, const Array& array, ref::Answer answer);

  // These add an operation on `data`, and expect the reference's answer.
  void Reduce(const ref::Array& data, const std::vector<ref::Fold>& folds);
  void Scan(const ref::Array& data, const ref::Fold& fold);
  void Select(const std::vector<ref::Array>& data, const ref::Array& mask);
  void Select(const ref::Array& data, ref::Comparison comparison, ref::Constant constant);

  Report Run();

 private:
  struct Expectation {
    std::string what;
    Output output;
    ref::Answer answer;
    std::optional<AnyBuffer> guarded;  // All of the buffer that the destination is part of.
  };

  // `length` elements at `offset`, and the whole buffer, which is filled with a pattern.
  std::pair<AnyBuffer, AnyBuffer> Guarded(Type type, size_t length, size_t offset) const;
  void Verify(const Expectation& expectation, const Result& result) const;

  Layout layout_;
  const Client& client_;
  std::vector<Expectation> expectations_;
};

// The sorts of one array in one direction, which share the reference's work.
class SortTrials {
 public:
  SortTrials(const ref::Array& keys, bool descending)
      : keys_(keys), options_{descending}, order_(ref::ArgSort(keys, descending)) {}

  // Each runs one job.
  Report Keys(const Layout& layout) const;
  void Indices(const Layout& layout) const;
  void Values(const std::vector<ref::Array>& values, const Layout& layout,
              bool and_indices = false) const;

 private:
  std::string What(const std::string& result) const;

  ref::Array keys_;
  SortOptions options_;
  ref::Array order_;
};

// The base of a suite that runs once for each type.
class TypeTest : public testing::TestWithParam<ref::Type> {
 protected:
  static const ref::Type& type() { return GetParam(); }
  // The type's index, for choosing among Variants().
  static size_t turn() { return static_cast<size_t>(ToClient(type())); }
};

#define WARPMILL_FOR_TYPES(Suite, types) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(types), testing::PrintToStringParamName())

}  // namespace warpmill::conformance
