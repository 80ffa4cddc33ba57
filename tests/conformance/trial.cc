#include "tests/conformance/trial.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <tuple>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/support/status.h"

namespace warpmill::conformance {
namespace {

constexpr size_t kGuardBytes = 256;
constexpr std::byte kPattern{0xa5};

template <class Options>
Options ToOptions(const ref::Array& data, const ref::Fold& fold) {
  Options options{.skip_nan = fold.skip_nan};
  if (fold.type) options.type = ToClient(*fold.type);
  const bool truth = ref::FoldedType(data.type, fold) == ref::kBool;
  if (fold.initial) options.initial = truth ? Array(*fold.initial != 0) : ToConstant(*fold.initial);
  return options;
}

std::string Describe(const ref::Array& data) {
  return absl::StrCat(" of ", data.size(), " ", data.type.name);
}

std::string Describe(const ref::Array& data, const ref::Fold& fold) {
  return absl::StrCat(
      fold.exclusive ? "exclusive " : "", fold.reverse ? "reverse " : "", NameOf(fold.op),
      Describe(data), fold.type ? absl::StrCat(" as ", fold.type->name) : "",
      fold.initial ? absl::StrCat(" from ", static_cast<double>(*fold.initial)) : "",
      fold.skip_nan ? " without NaNs" : "");
}

std::string Describe(const Layout& layout) {
  constexpr std::string_view kHomes[] = {"ordinary", "inline", "shared", "resident"};
  return absl::StrCat("from ", kHomes[static_cast<int>(layout.input)], "+", layout.input_offset,
                      " to ", kHomes[static_cast<int>(layout.output)], "+", layout.output_offset,
                      ", ", layout.spare, " spare", layout.late_lengths ? ", late lengths" : "");
}

std::string Describe(const std::source_location& where, const std::string& what) {
  return absl::StrCat(where.file_name(), ":", where.line(), " ", what);
}

// Whether `status` refuses a job for one of the faults.
bool Blames(const absl::Status& status, const ref::Outcome& outcome) {
  return absl::IsInvalidArgument(status) &&
         std::ranges::any_of(outcome.faults, [&](const auto& fault) {
           return absl::StrContains(status.message(), absl::StrCat("steps[", fault.first, "]"));
         });
}

}  // namespace

Type ToClient(const ref::Type& type) {
  auto same = Type::kBool;
  while (Name(same) != type.name) same = static_cast<Type>(static_cast<int>(same) + 1);
  return same;
}

Operator ToClient(ref::Operator op) { return static_cast<Operator>(op); }

Array ToConstant(ref::Real value) {
  if (value >= 0x1p63L && value < 0x1p64L) return static_cast<uint64_t>(value);
  const bool whole = value >= -0x1p63L && value < 0x1p63L && value == static_cast<int64_t>(value);
  return whole ? Array(static_cast<int64_t>(value)) : Array(static_cast<double>(value));
}

std::string NameOf(ref::Operator op) {
  constexpr const char* kNames[] = {"sum", "product", "min",  "max", "argmin", "argmax", "any",
                                    "all", "count",   "mean", "and", "or",     "xor"};
  return kNames[static_cast<int>(op) - 1];
}

void Store(const ref::Array& array, std::span<std::byte> to) {
  const size_t width = array.type.width;
  CHECK_GE(to.size(), array.size() * width);
  for (size_t i = 0; i < array.size(); ++i) std::memcpy(&to[i * width], &array.bits[i], width);
}

ref::Array Load(const AnyBuffer& buffer) {
  const ref::Type type = *std::ranges::find(ref::kTypes, Name(buffer.type()), &ref::Type::name);
  ref::Array array{type, std::vector<uint64_t>(buffer.size())};
  for (size_t i = 0; i < array.size(); ++i) {
    std::memcpy(&array.bits[i], &buffer.bytes()[i * type.width], type.width);
  }
  return array;
}

Layout Layout::ForTurn(size_t turn) {
  // The lengths of these lists share no factor, so that in time every pairing comes up.
  constexpr Home kInputs[] = {Home::kShared, Home::kOrdinary, Home::kShared, Home::kResident,
                              Home::kShared};
  constexpr Home kOutputs[] = {Home::kShared, Home::kOrdinary, Home::kShared,  Home::kResident,
                               Home::kShared, Home::kInline,   Home::kOrdinary};
  constexpr size_t kOffsets[] = {0, 1, 3, 0, 2, 7, 0, 5, 15, 0, 4};
  return {kInputs[turn % 5], kOutputs[turn % 7], kOffsets[turn % 11], kOffsets[turn / 2 % 11]};
}

std::pair<AnyBuffer, AnyBuffer> Trial::Guarded(Type type, size_t length, size_t offset) const {
  const size_t width = Width(type);
  const auto whole = client_.Allocate(type, offset + length + 2 * kGuardBytes / width);
  CHECK_OK(whole);
  std::ranges::fill(whole->bytes(), kPattern);
  return {
      {type, whole->bytes().subspan(kGuardBytes + offset * width, length * width), whole->owner()},
      *whole};
}

Array Trial::Input(const ref::Array& array) {
  if (!layout_.late_lengths) return PlaceInput(array);
  ref::Array padded = array;
  ref::Array mask{ref::kBool, std::vector<uint64_t>(array.size(), 1)};
  for (const size_t place : {array.size(), array.size() / 2, size_t{0}}) {
    padded.bits.insert(padded.bits.begin() + place, array.type.mask());
    mask.bits.insert(mask.bits.begin() + place, 0);
  }
  return warpmill::Select(PlaceInput(padded), PlaceInput(mask));
}

Array Trial::PlaceInput(const ref::Array& array) {
  const Type type = ToClient(array.type);
  if (layout_.input == Home::kShared) {
    const AnyBuffer buffer = Guarded(type, array.size(), layout_.input_offset).first;
    Store(array, buffer.bytes());
    return Array(buffer);
  }
  const auto bytes = std::make_shared<std::vector<std::byte>>(array.size() * array.type.width);
  Store(array, *bytes);
  if (layout_.input == Home::kResident) {
    const absl::StatusOr<Resident> resident = client_.Upload(type, *bytes);
    EXPECT_OK(resident);
    if (resident.ok()) return uploads_.emplace_back(*resident, std::move(*bytes)).array;
  }
  return {type, *bytes, bytes};
}

std::vector<Array> Trial::Inputs(const std::vector<ref::Array>& arrays) {
  std::vector<Array> inputs;
  inputs.reserve(arrays.size());
  for (const ref::Array& array : arrays) inputs.push_back(Input(array));
  return inputs;
}

void Trial::Expect(const std::string& what, const Array& array, ref::Answer answer) {
  Expectation expectation{what, array, std::move(answer)};
  const ref::Array& expected = expectation.answer.array;
  if (layout_.output == Home::kInline) expectation.output.target = Place::kInline;
  if (layout_.output == Home::kResident) expectation.output.target = Place::kResident;
  if (layout_.output == Home::kShared) {
    std::tie(expectation.output.target, expectation.guarded) =
        Guarded(ToClient(expected.type), expected.size() + layout_.spare, layout_.output_offset);
  }
  expectations_.push_back(std::move(expectation));
}

void Trial::Reduce(const ref::Array& data, const std::vector<ref::Fold>& folds) {
  const Array array = Input(data);
  for (const ref::Fold& fold : folds) {
    const auto options = ToOptions<ReduceOptions>(data, fold);
    const std::vector<ref::Answer> answers = ref::Reduce(data, fold);
    if (answers.size() == 2) {
      const Found found =
          fold.op == ref::Operator::kArgMin ? ArgMin(array, options) : ArgMax(array, options);
      Expect(Describe(data, fold), found.index, answers[0]);
      Expect("element at " + Describe(data, fold), found.element, answers[1]);
    } else if (const Array result = warpmill::Reduce(array, ToClient(fold.op), options);
               !answers.empty()) {
      Expect(Describe(data, fold), result, answers[0]);
    } else {
      EXPECT_THAT(client_.Compute(result),
                  StatusIs(absl::StatusCode::kInvalidArgument, testing::HasSubstr("steps[")))
          << Describe(data, fold);
    }
  }
}

void Trial::Scan(const ref::Array& data, const ref::Fold& fold) {
  auto options = ToOptions<ScanOptions>(data, fold);
  options.exclusive = fold.exclusive;
  options.reverse = fold.reverse;
  Expect("running " + Describe(data, fold), warpmill::Scan(Input(data), ToClient(fold.op), options),
         ref::Scan(data, fold));
}

void Trial::Select(const std::vector<ref::Array>& data, const ref::Array& mask) {
  Check(SelectEach(Inputs(data), Input(mask)), "select" + Describe(data[0]));
}

ref::Outcome Trial::Predict(const std::vector<Array>& arrays) const {
  return conformance::Predict(arrays, uploads_);
}

void Trial::Check(const std::vector<Array>& arrays, const std::string& what, Location where) {
  for (size_t i = 0; i < arrays.size(); ++i) {
    unpredicted_.push_back(arrays[i]);
    their_names_.push_back(absl::StrCat(Describe(where, what), " #", i));
  }
}

void Trial::CheckFailure(const std::vector<Array>& arrays, const std::string& what,
                         Location where) const {
  SCOPED_TRACE(Describe(where, what));
  const ref::Outcome outcome = Predict(arrays);
  ASSERT_FALSE(outcome.faults.empty()) << "the reference finds no fault";
  const std::vector<Output> outputs(arrays.begin(), arrays.end());
  const absl::Status fused = client_.Run(outputs).status();
  const absl::Status unfused = client_.With({.unfused = true}).Run(outputs).status();
  const std::string faults = testing::PrintToString(outcome.faults);
  EXPECT_TRUE(Blames(fused, outcome)) << "fused: " << fused << "; expected " << faults;
  EXPECT_TRUE(Blames(unfused, outcome)) << "unfused: " << unfused << "; expected " << faults;
  if (outcome.faults.size() == 1) {
    EXPECT_EQ(fused, unfused);
  }
}

void Trial::CheckEither(const std::vector<Array>& arrays, const std::string& what, Location where) {
  if (Predict(arrays).faults.empty()) Check(arrays, what, where);
  else CheckFailure(arrays, what, where);
}

void Trial::ConsultReference() {
  const std::vector<Array> arrays = std::exchange(unpredicted_, {});
  const std::vector<std::string> names = std::exchange(their_names_, {});
  if (arrays.empty()) return;
  ref::Outcome outcome = Predict(arrays);
  ASSERT_THAT(outcome.faults, testing::IsEmpty()) << "in the plan that starts with " << names[0];
  ASSERT_TRUE(outcome.definite) << "in the plan that starts with " << names[0];
  for (size_t i = 0; i < arrays.size(); ++i) {
    const bool scalar = outcome.outputs[i].scalar;
    Expect(names[i], arrays[i], std::move(outcome.outputs[i]));
    expectations_.back().scalar = scalar;
  }
}

Report Trial::Run() {
  ConsultReference();
  Report report = RunOnce(/*unfused=*/false);
  expectations_.clear();
  return report;
}

void Trial::RunFusedAndUnfused() {
  ConsultReference();
  for (const bool unfused : {false, true}) RunOnce(unfused);
  expectations_.clear();
}

Report Trial::RunOnce(bool unfused) {
  Report report;
  if (expectations_.empty()) return report;
  SCOPED_TRACE(Describe(layout_) + (unfused ? ", unfused" : ""));
  std::vector<Output> outputs;
  outputs.reserve(expectations_.size());
  for (const Expectation& expectation : expectations_) {
    outputs.push_back(expectation.output);
    if (expectation.guarded) std::ranges::fill(expectation.guarded->bytes(), kPattern);
  }
  const auto results = client_.With({.unfused = unfused, .report = &report}).Run(outputs);
  EXPECT_OK(results) << "in the job that starts with " << expectations_[0].what;
  if (results.ok()) {
    ExpectRightDevice(report);
    for (size_t i = 0; i < outputs.size(); ++i) Verify(expectations_[i], (*results)[i]);
  }
  return report;
}

void Trial::Verify(const Expectation& expectation, const Result& result) const {
  const auto* resident = std::get_if<Resident>(&result);
  ASSERT_OK_AND_ASSIGN(const AnyBuffer buffer,
                       resident ? client_.Download(*resident) : std::get<AnyBuffer>(result));
  if (const auto fault = expectation.answer.Fault(Load(buffer))) {
    ADD_FAILURE() << expectation.what << ": " << *fault;
  }
  if (expectation.scalar && resident == nullptr) {
    EXPECT_EQ(buffer.scalar(), *expectation.scalar) << expectation.what;
  }
  if (!expectation.guarded) return;
  const auto intact = [](const std::byte* first, const std::byte* last) {
    return std::count(first, last, kPattern) == last - first;
  };
  const std::span whole = expectation.guarded->bytes();
  const std::span written = buffer.bytes();
  EXPECT_TRUE(intact(whole.data(), written.data()))
      << expectation.what << " wrote before its start";
  EXPECT_TRUE(intact(written.data() + written.size(), whole.data() + whole.size()))
      << expectation.what << " wrote past its end";
}

std::string SortTrials::What(const std::string& result) const {
  return absl::StrCat(result, options_.descending ? " of descending" : " of ascending", " sort",
                      Describe(keys_));
}

Report SortTrials::Keys(const Layout& layout) const {
  Trial trial(layout);
  trial.Expect(What("lone keys"), Sort(trial.Input(keys_), options_),
               ref::BreakTies(ref::Take(keys_, order_), options_.descending));
  return trial.Run();
}

void SortTrials::Indices(const Layout& layout) const {
  Trial trial(layout);
  trial.Expect(What("indices"), ArgSort(trial.Input(keys_), options_), order_);
  trial.Run();
}

void SortTrials::Values(const std::vector<ref::Array>& values, const Layout& layout,
                        bool and_indices) const {
  Trial trial(layout);
  const Sorted sorted = SortByKey(trial.Input(keys_), trial.Inputs(values), options_);
  trial.Expect(What("keys"), sorted.keys, ref::Take(keys_, order_));
  for (size_t i = 0; i < values.size(); ++i) {
    trial.Expect(What(absl::StrCat(values[i].type.name, " values")), sorted.values[i],
                 ref::Take(values[i], order_));
  }
  if (and_indices) trial.Expect(What("indices"), sorted.indices, order_);
  trial.Run();
}

}  // namespace warpmill::conformance
