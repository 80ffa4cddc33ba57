#include "tests/reference/answer.h"

#include <cmath>
#include <iomanip>
#include <sstream>

namespace warpmill::reference {
namespace {

bool Accepts(const Answer& answer, const Array& result, size_t i) {
  if (result.bits[i] == answer.array.bits[i]) return true;
  if (answer.up_to.empty()) return false;
  if (std::isnan(answer.array[i])) return std::isnan(result[i]);
  return answer.up_to[i] != answer.array.bits[i] && answer.array[i] <= result[i] &&
         result[i] <= Decode(result.type, answer.up_to[i]);
}

std::string Show(const Type& type, uint64_t bits) {
  std::ostringstream out;
  out << std::setprecision(20) << Decode(type, bits) << " (0x" << std::hex << bits << ")";
  return out.str();
}

}  // namespace

Answer Answer::Computed(Array array) {
  Answer answer = std::move(array);
  if (answer.array.type.is_float()) answer.up_to = answer.array.bits;
  return answer;
}

void Answer::Append(const Answer& more) {
  if (!up_to.empty() || !more.up_to.empty()) {
    if (up_to.empty()) up_to = array.bits;
    const std::vector<uint64_t>& highest = more.up_to.empty() ? more.array.bits : more.up_to;
    up_to.insert(up_to.end(), highest.begin(), highest.end());
  }
  reference::Append(more.array, array);
}

std::optional<std::string> Answer::Fault(const Array& result) const {
  std::ostringstream out;
  if (result.type != array.type || result.size() != array.size()) {
    out << "got " << result.size() << " of " << result.type << ", but expected " << array.size()
        << " of " << array.type;
    return out.str();
  }
  constexpr size_t kShown = 4;
  size_t wrong = 0;
  for (size_t i = 0; i < array.size(); ++i) {
    if (Accepts(*this, result, i) || ++wrong > kShown) continue;
    out << "\n  [" << i << "] is " << Show(array.type, result.bits[i]) << ", but should be "
        << Show(array.type, array.bits[i]);
    if (!up_to.empty() && up_to[i] != array.bits[i]) out << " to " << Show(array.type, up_to[i]);
  }
  if (wrong == 0) return std::nullopt;
  return std::to_string(wrong) + " of " + std::to_string(array.size()) + " are wrong:" + out.str();
}

}  // namespace warpmill::reference
