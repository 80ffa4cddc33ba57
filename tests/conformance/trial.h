// Running a job, and holding its results against the reference's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <source_location>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tests/conformance/daemon.h"
#include "tests/conformance/wire.h"
#include "tests/reference/operations.h"
#include "warpmill/client.h"

namespace warpmill::conformance {

namespace ref = reference;

Type ToClient(const ref::Type& type);
Operator ToClient(ref::Operator op);
// Whole numbers become integer constants.
Array ToConstant(ref::Real value);
std::string NameOf(ref::Operator op);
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
  // An input is what a select keeps of a longer one, so that its length is not known in advance.
  bool late_lengths = false;
};

// One job. Its methods report what goes wrong as failures of the current test.
class Trial {
 public:
  explicit Trial(const Layout& layout, const Client& client = TheClient())
      : layout_(layout), client_(client) {}

  Array Input(const ref::Array& array);
  std::vector<Array> Inputs(const std::vector<ref::Array>& arrays);
  void Expect(const std::string& what, const Array& array, ref::Answer answer);

  using Location = std::source_location;
  // Expects what the reference makes of the plan behind these arrays.
  void Check(const std::vector<Array>& arrays, const std::string& what = "",
             Location where = Location::current());
  // In a job of their own, fused and unfused. The reference must find a step at fault, and the
  // error must name that step.
  void CheckFailure(const std::vector<Array>& arrays, const std::string& what = "",
                    Location where = Location::current()) const;
  // Whichever of the two the reference calls for.
  void CheckEither(const std::vector<Array>& arrays, const std::string& what = "",
                   Location where = Location::current());
  ref::Outcome Predict(const std::vector<Array>& arrays) const;

  // These add an operation on `data`, and expect the reference's answer.
  void Reduce(const ref::Array& data, const std::vector<ref::Fold>& folds);
  void Scan(const ref::Array& data, const ref::Fold& fold);
  void Select(const std::vector<ref::Array>& data, const ref::Array& mask);

  // These run what has been added since the last time.
  Report Run();
  void RunFusedAndUnfused();

 private:
  struct Expectation {
    std::string what;
    Output output;
    ref::Answer answer;
    std::optional<bool> scalar;
    std::optional<AnyBuffer> guarded;  // All of the buffer that the destination is part of.
  };

  Array PlaceInput(const ref::Array& array);
  // Turns the arrays that were given to Check() into expectations.
  void ConsultReference();
  Report RunOnce(bool unfused);
  // `length` elements at `offset`, and the whole buffer, which is filled with a pattern.
  std::pair<AnyBuffer, AnyBuffer> Guarded(Type type, size_t length, size_t offset) const;
  void Verify(const Expectation& expectation, const Result& result) const;

  Layout layout_;
  const Client& client_;
  std::vector<Uploaded> uploads_;
  std::vector<Array> unpredicted_;
  std::vector<std::string> their_names_;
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

inline constexpr ref::Type kOneOfEachWidth[] = {ref::kUint8, ref::kInt16, ref::kFloat32,
                                                ref::kInt64};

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
