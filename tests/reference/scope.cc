// The interpreter's loop, and what its steps have in common.
#include "tests/reference/scope.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "tests/reference/steps.h"

namespace warpmill::reference {
namespace {

Value Unpack(const v1::Array& input) {
  const Type& type = FromWire(input.type());
  Array array{type, std::vector<uint64_t>(input.packed().size() / type.width)};
  for (size_t i = 0; i < array.size(); ++i) {
    std::memcpy(&array.bits[i], &input.packed()[i * type.width], type.width);
    array.bits[i] = array.Normal(i);
  }
  return {std::move(array), input.scalar()};
}

Values RunStep(Scope& scope, const v1::Step& step) {
  if (step.has_input()) return {Unpack(step.input())};
  if (step.has_map()) return {scope.Evaluate(step.map())};
  if (step.has_sort()) return Run(scope, step.sort());
  if (step.has_reduce()) return Run(scope, step.reduce());
  if (step.has_scan()) return Run(scope, step.scan());
  if (step.has_select()) return Run(scope, step.select());
  if (step.has_partition()) return Run(scope, step.partition());
  if (step.has_nonzero()) return Run(scope, step.nonzero());
  if (step.has_find()) return Run(scope, step.find());
  if (step.has_slice()) return Run(scope, step.slice());
  if (step.has_arange()) return Run(scope, step.arange());
  if (step.has_fill()) return Run(scope, step.fill());
  if (step.has_random()) return Run(scope, step.random());
  if (step.has_shuffle()) return Run(scope, step.shuffle());
  if (step.has_gather()) return Run(scope, step.gather());
  if (step.has_scatter()) return Run(scope, step.scatter());
  if (step.has_concat()) return Run(scope, step.concat());
  if (step.has_repeat()) return Run(scope, step.repeat());
  if (step.has_runs()) return Run(scope, step.runs());
  if (step.has_group_by()) return Run(scope, step.group_by());
  if (step.has_histogram()) return Run(scope, step.histogram());
  if (step.has_bincount()) return Run(scope, step.bincount());
  if (step.has_adjacent_difference()) return Run(scope, step.adjacent_difference());
  if (step.has_top_k()) return Run(scope, step.top_k());
  if (step.has_quantile()) return Run(scope, step.quantile());
  if (step.has_unique()) return Run(scope, step.unique());
  if (step.has_search_sorted()) return Run(scope, step.search_sorted());
  if (step.has_is_in()) return Run(scope, step.is_in());
  if (step.has_merge()) return Run(scope, step.merge());
  scope.Require(false, "a step of no known kind");
  return {};
}

}  // namespace

Outcome Interpret(const v1::Plan& plan) {
  Outcome outcome;
  std::map<std::string, Value> values;
  for (int index = 0; index < plan.steps_size(); ++index) {
    const v1::Step& step = plan.steps(index);
    Scope scope(values, step);
    Values results = RunStep(scope, step);
    if (scope.starved()) continue;
    outcome.definite &= scope.definite();
    if (scope.fault()) {
      outcome.faults[index] = *scope.fault();
      continue;
    }
    for (int i = 0; i < step.results_size(); ++i) {
      Value& result = results.at(i);
      result.weak = false;
      if (scope.read_computed() && result.up_to.empty()) {
        result = {Answer::Computed(std::move(result.array)), result.scalar};
      }
      if (!step.results(i).empty()) values.emplace(step.results(i), std::move(result));
    }
  }
  if (!outcome.faults.empty()) return outcome;
  for (const v1::Output& output : plan.outputs()) {
    outcome.outputs.push_back(values.at(output.array()));
  }
  return outcome;
}

Value Scope::Read(Value value) {
  definite_ &= value.definite();
  read_computed_ |= !value.up_to.empty();
  return value;
}

Value Scope::Named(const std::string& name) {
  if (const auto found = earlier_.find(name); found != earlier_.end()) return Read(found->second);
  starved_ = true;
  return {Indices({1}), true};
}

Values Scope::Named(const google::protobuf::RepeatedPtrField<std::string>& names) {
  Values values;
  for (const std::string& name : names) values.push_back(Named(name));
  return values;
}

Value Scope::Evaluate(const v1::Expression& expression) {
  if (expression.has_array()) return Named(expression.array());
  if (expression.has_constant()) return reference::Evaluate(*this, expression.constant());
  if (expression.has_length()) {
    return {Indices({std::ssize(Named(expression.length()).array.bits)}), true};
  }
  Values arguments;
  for (const v1::Expression& argument : expression.call().arguments()) {
    arguments.push_back(Read(Evaluate(argument)));
  }
  return Apply(*this, expression.call(), arguments);
}

std::vector<Array> Scope::Broadcast(const Values& values) {
  const auto first = std::ranges::find(values, false, &Value::scalar);
  const size_t length = first == values.end() ? 1 : first->array.size();
  std::vector<Array> arrays;
  for (const Value& value : values) {
    Require(value.scalar || value.array.size() == length, "arrays of different lengths");
    arrays.push_back(value.array);
    arrays.back().bits.resize(length, value.scalar ? value.array.bits[0] : 0);
  }
  return arrays;
}

Array Scope::Convert(const Value& value, const Type& type) {
  Require(CanCast(value.array, type), "a float that does not fit");
  if (value.weak && !value.array.type.is_float() && type != kBool) {
    Require(Lowest(type) <= value.array[0] && value.array[0] <= Highest(type),
            "a constant that does not fit");
  }
  return Cast(value.array, type);
}

std::vector<Rows> Scope::Cut(const v1::Segments& segments, size_t length) {
  const auto end = static_cast<int64_t>(length);
  if (segments.has_keys()) {
    const std::vector<Array> keys = Broadcast(Named(segments.keys().arrays()));
    if (!Require(keys[0].size() == length, "keys of another length")) return {};
    return SplitRuns(Range(0, end), keys);
  }
  std::vector<Real> offsets = {0, Real(end)};
  if (segments.has_offsets()) {
    const Array given = Named(segments.offsets()).array;
    offsets.resize(given.size());
    for (size_t i = 0; i < given.size(); ++i) offsets[i] = given[i];
  } else if (segments.has_length()) {
    const Real each = Number(segments.length());
    if (!Require(each > 0, "segments of no length")) return {};
    for (offsets = {0}; offsets.back() < end;) offsets.push_back(offsets.back() + each);
  }
  if (!Require(!offsets.empty() && offsets.front() == 0 && offsets.back() == end &&
                   std::ranges::is_sorted(offsets),
               "segments that do not cover the array once")) {
    return {};
  }
  std::vector<Rows> parts;
  for (size_t i = 1; i < offsets.size(); ++i) {
    parts.push_back(Range(static_cast<int64_t>(offsets[i - 1]), static_cast<int64_t>(offsets[i])));
  }
  return parts;
}

bool Scope::Require(bool condition, std::string_view fault) {
  if (!condition && !fault_) fault_ = fault;
  return condition;
}

bool Scope::WantsSeveral() const {
  return std::any_of(step_.results().begin() + 1, step_.results().end(),
                     [](const std::string& name) { return !name.empty(); });
}

std::vector<Rows> SplitRuns(const Rows& rows, const std::vector<Array>& keys, bool nans_tie) {
  std::vector<Rows> runs;
  for (const int64_t row : rows) {
    const auto continues = [&](const Array& key) {
      const Real before = key[runs.back().back()];
      return key[row] == before || (nans_tie && std::isnan(key[row]) && std::isnan(before));
    };
    if (runs.empty() || !std::ranges::all_of(keys, continues)) runs.emplace_back();
    runs.back().push_back(row);
  }
  return runs;
}

Values TakeEach(const std::vector<Array>& arrays, const Rows& rows) {
  Values taken;
  taken.reserve(arrays.size());
  for (const Array& array : arrays) taken.emplace_back(Take(array, rows));
  return taken;
}

Values Join(Values a, const Values& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

}  // namespace warpmill::reference
