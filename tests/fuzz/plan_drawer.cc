#include "tests/fuzz/plan_drawer.h"

#include <array>
#include <cmath>
#include <limits>

#include "absl/log/log.h"

namespace warpmill::fuzz {
namespace {

constexpr int kMaxDepth = 6;

}  // namespace

size_t PlanDrawer::Below(size_t bound) {
  if (bytes_.empty()) return 0;
  const size_t byte = bytes_.front();
  bytes_ = bytes_.subspan(1);
  return byte % bound;
}

int64_t PlanDrawer::Integer() {
  if (!OneIn(8)) return static_cast<int64_t>(Below(12)) - (OneIn(6) ? 12 : 0);
  const uint64_t near_power = (uint64_t{1} << Below(64)) + Below(3) - 1;
  return static_cast<int64_t>(OneIn(2) ? -near_power : near_power);
}

double PlanDrawer::Real() {
  using Limits = std::numeric_limits<double>;
  constexpr std::array kOdd = {Limits::quiet_NaN(), Limits::infinity(),  -Limits::infinity(), -0.0,
                               Limits::max(),       Limits::denorm_min()};
  return OneIn(10) ? kOdd[Below(kOdd.size())] : static_cast<double>(Integer()) / 8;
}

const std::string& PlanDrawer::Name() { return names_[names_.size() - 1 - Below(names_.size())]; }

// The elements repeat a short pattern, so that few bytes make an array of many chunks.
v1::Step PlanDrawer::DrawInput() {
  if (length_ == 0 || OneIn(4)) length_ = OneIn(16) ? Below(256) * 47 : Below(40);
  v1::Step step;
  v1::Array& input = *step.mutable_input();
  input.set_type(static_cast<v1::Type>(1 + Below(v1::Type_MAX)));
  input.set_scalar(OneIn(12));
  std::vector<double> pattern(1 + Below(6));
  for (double& number : pattern) {
    number = input.type() >= v1::FLOAT16
                 ? Real()
                 : static_cast<double>(Below(input.type() == v1::BOOL ? 2 : 9));
  }
  const size_t length = input.scalar() ? 1 : length_;
  const bool ascending = input.type() > v1::INT8 && input.type() != v1::UINT8 && OneIn(4);
  v1::Numbers& numbers = *input.mutable_numbers();
  for (size_t i = 0; i < length; ++i) {
    const size_t rung = i + i / 3;
    const double number = ascending ? static_cast<double>(rung) : pattern[i % pattern.size()];
    if (input.type() >= v1::FLOAT16) numbers.add_floats(number);
    else numbers.add_ints(static_cast<int64_t>(number));
  }
  return step;
}

v1::Step PlanDrawer::DrawStep(std::span<const std::string> names) {
  names_ = names;
  const auto& kinds = *v1::Step::descriptor()->FindOneofByName("kind");
  v1::Step step;
  // The first kind is the input.
  Draw(step, *kinds.field(1 + static_cast<int>(Below(kinds.field_count() - 1))), 0);
  return step;
}

void PlanDrawer::Fill(Message& message, int depth) {
  if (auto* call = google::protobuf::DynamicCastMessage<v1::Call>(&message)) {
    return FillCall(*call, depth);
  }
  const auto& descriptor = *message.GetDescriptor();
  for (int i = 0; i < descriptor.real_oneof_decl_count(); ++i) {
    const auto& choice = *descriptor.real_oneof_decl(i);
    Draw(message, *choice.field(static_cast<int>(Below(choice.field_count()))), depth);
  }
  for (int i = 0; i < descriptor.field_count(); ++i) {
    const Field& field = *descriptor.field(i);
    if (field.real_containing_oneof() != nullptr) continue;
    // Those that only refine a step are mostly left out.
    const bool refines = field.name() == "type" || field.name() == "segments" ||
                         field.name() == "initial" || field.name() == "bits";
    if (refines ? !OneIn(4) : OneIn(12)) continue;
    do {
      Draw(message, field, depth);
    } while (field.is_repeated() && OneIn(4));
  }
}

void PlanDrawer::FillCall(v1::Call& call, int depth) {
  Draw(call, *v1::Call::descriptor()->FindFieldByName("function"), depth);
  if (call.function() >= v1::CAST)
    Draw(call, *v1::Call::descriptor()->FindFieldByName("type"), depth);
  const size_t count = call.function() == v1::WHERE ? 3 : 1 + Below(2);
  for (size_t i = 0; i < count && depth < kMaxDepth; ++i) Fill(*call.add_arguments(), depth + 1);
}

// Sets a field, or adds to one that is repeated.
void PlanDrawer::Draw(Message& message, const Field& field, int depth) {
  const auto& access = *message.GetReflection();
  switch (field.cpp_type()) {
    case Field::CPPTYPE_MESSAGE:
      return Fill(field.is_repeated() ? *access.AddMessage(&message, &field)
                                      : *access.MutableMessage(&message, &field),
                  depth + 1);
    case Field::CPPTYPE_STRING:
      return field.is_repeated() ? access.AddString(&message, &field, Name())
                                 : access.SetString(&message, &field, Name());
    case Field::CPPTYPE_ENUM: {
      const auto& values = *field.enum_type();
      const int known = values.value(static_cast<int>(Below(values.value_count())))->number();
      return access.SetEnumValue(&message, &field, OneIn(64) ? static_cast<int>(Integer()) : known);
    }
    case Field::CPPTYPE_BOOL:
      return access.SetBool(&message, &field, OneIn(3));
    case Field::CPPTYPE_UINT32:
      return access.SetUInt32(&message, &field, Integer());
    case Field::CPPTYPE_INT64:
      return access.SetInt64(&message, &field, Integer());
    case Field::CPPTYPE_UINT64:
      return access.SetUInt64(&message, &field, Integer());
    case Field::CPPTYPE_DOUBLE:
      return access.SetDouble(&message, &field, Real());
    default:
      LOG(FATAL) << "no value can be drawn for " << field.full_name();
  }
}

}  // namespace warpmill::fuzz
