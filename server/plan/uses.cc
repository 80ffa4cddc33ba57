#include "server/plan/uses.h"

#include <utility>
#include <vector>

#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"

namespace warpmill::plan {

int Uses::Of(std::string_view name) {
  if (!std::exchange(counted_, true)) Count(plan_);
  const auto found = counts_.find(name);
  return found == counts_.end() ? 0 : found->second;
}

// Every string in a plan is a name, so a new kind of step needs nothing here.
void Uses::Count(const google::protobuf::Message& message) {
  using google::protobuf::FieldDescriptor;
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const bool is_message = field->type() == FieldDescriptor::TYPE_MESSAGE;
    const bool is_use = field->type() == FieldDescriptor::TYPE_STRING &&
                        field->name() != "results" && field->name() != "length";
    if (!is_message && !is_use) continue;
    const int size = field->is_repeated() ? reflection.FieldSize(message, field) : 1;
    for (int i = 0; i < size; ++i) {
      if (is_message) {
        Count(field->is_repeated() ? reflection.GetRepeatedMessage(message, field, i)
                                   : reflection.GetMessage(message, field));
      } else {
        ++counts_[field->is_repeated() ? reflection.GetRepeatedString(message, field, i)
                                       : reflection.GetString(message, field)];
      }
    }
  }
}

}  // namespace warpmill::plan
