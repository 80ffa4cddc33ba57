#include "server/plan/places.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/status.h"
#include "server/plan/field.h"
#include "server/plan/wire.h"

namespace warpmill::plan {
namespace {

using Bytes = std::span<const std::byte>;

constexpr int kLentOffsetAlignment = 8;

absl::StatusOr<std::span<std::byte>> FindExtent(const v1::Extent& extent, int alignment,
                                                Catalog& catalog, const Field& field) {
  ASSIGN_OR_RETURN(const std::span<std::byte> region,
                   field.Member("region").Blame(catalog.FindRegion(extent.region())));
  if (extent.offset() > region.size() || extent.size() > region.size() - extent.offset()) {
    return field.Invalid(extent.size(), " bytes at offset ", extent.offset(),
                         " lie outside the region, which has ", region.size());
  }
  if (extent.offset() % alignment != 0) {
    return field.Member("offset").Invalid(extent.offset(), " is not a multiple of ", alignment);
  }
  return region.subspan(extent.offset(), extent.size());
}

struct Located {
  Type type;
  Bytes bytes;
  Buffer::Home home;
};

absl::StatusOr<Located> LocateResident(const v1::Array& array, Catalog& catalog,
                                       const Field& field) {
  ASSIGN_OR_RETURN(const Catalog::Resident resident,
                   field.Member("resident").Blame(catalog.FindResident(array.resident())));
  if (array.type() != v1::TYPE_UNSPECIFIED && array.type() != ToWire(resident.type)) {
    return field.Member("type").Invalid("disagrees with the resident array, which is ",
                                        resident.type);
  }
  return Located{resident.type, resident.bytes, Buffer::Home::kResident};
}

absl::StatusOr<Located> Locate(const v1::Array& array, Places& places, Catalog& catalog,
                               const Field& field) {
  if (array.has_resident()) return LocateResident(array, catalog, field);
  ASSIGN_OR_RETURN(const Type type, field.Member("type").Blame(FromWire(array.type())));
  if (array.has_packed()) {
    return Located{type, std::as_bytes(std::span(array.packed())), Buffer::Home::kInline};
  }
  if (array.has_numbers()) {
    ASSIGN_OR_RETURN(std::vector<std::byte> bytes,
                     field.Member("numbers").Blame(FromNumbers(array.numbers(), type)));
    return Located{type, places.converted.emplace_back(std::move(bytes)), Buffer::Home::kInline};
  }
  if (array.has_shared()) {
    ASSIGN_OR_RETURN(const Bytes bytes,
                     FindExtent(array.shared(), Width(type), catalog, field.Member("shared")));
    return Located{type, bytes, Buffer::Home::kShared};
  }
  return field.Invalid("has no place; set one of numbers, packed, shared and resident");
}

absl::StatusOr<Result::Place> PlaceOf(const v1::Output& output, const v1::RunRequest& request,
                                      const Field& field) {
  if (output.has_destination()) return Result::Place::kDestination;
  switch (output.place()) {
    case v1::Output::NUMBERS:
      return Result::Place::kNumbers;
    case v1::Output::PACKED:
      return Result::Place::kPacked;
    case v1::Output::RESIDENT:
      return Result::Place::kResident;
    case v1::Output::LENT:
      if (request.has_lent()) return Result::Place::kLent;
      return field.Member("place").Invalid("is LENT, but the request lends nothing");
    default:
      return field.Member("place").Invalid(static_cast<int>(output.place()),
                                           " is not a place that this daemon knows");
  }
}

bool Overlap(Bytes a, Bytes b) {
  const std::less<const std::byte*> before;
  return !a.empty() && !b.empty() && before(a.data(), b.data() + b.size()) &&
         before(b.data(), a.data() + a.size());
}

bool HoldsInput(Bytes bytes, const Places& places) {
  return std::ranges::any_of(places.inputs,
                             [&](const Input& input) { return Overlap(input.bytes, bytes); });
}

absl::Status CheckApart(Bytes destination, const Places& earlier, const Field& field) {
  if (Overlap(destination, earlier.lent)) return field.Invalid("overlaps the lent extent");
  for (size_t i = 0; i < earlier.results.size(); ++i) {
    if (Overlap(destination, earlier.results[i].destination)) {
      return field.Invalid("overlaps the destination of outputs[", i, "]");
    }
  }
  return absl::OkStatus();
}

absl::Status AddInput(const v1::Array& array, Places& places, Catalog& catalog,
                      const Field& field) {
  ASSIGN_OR_RETURN(const Located located, Locate(array, places, catalog, field));
  const int width = Width(located.type);
  if (located.bytes.size() % width != 0) {
    return field.Member(array.has_shared() ? "shared.size" : "packed")
        .Invalid(located.bytes.size(), " bytes are not a whole number of ", located.type,
                 " elements");
  }
  const int64_t length = std::ssize(located.bytes) / width;
  if (array.has_length() && array.length() != length) {
    return field.Member("length").Invalid("is ", array.length(), ", but the array has ", length,
                                          " elements");
  }
  if (array.scalar() && length != 1) {
    return field.Member("scalar").Invalid("is set, but the array has ", length, " elements");
  }
  places.shapes.push_back({located.type, located.home, array.scalar(), length});
  places.inputs.push_back({.bytes = located.bytes});
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Places> Places::OfInputs(const v1::Plan& plan, Catalog& catalog) {
  const Field field("plan");
  Places places;
  for (int i = 0; i < plan.steps_size(); ++i) {
    if (!plan.steps(i).has_input()) continue;
    const Field step = field.Member("steps", i);
    RETURN_IF_ERROR(AddInput(plan.steps(i).input(), places, catalog, step.Member("input")));
  }
  return places;
}

absl::Status Places::Complete(const v1::RunRequest& request, const Blueprint& blueprint,
                              Catalog& catalog) {
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i].buffer = blueprint.inputs[i];
  if (request.has_lent()) {
    ASSIGN_OR_RETURN(lent,
                     FindExtent(request.lent(), kLentOffsetAlignment, catalog, Field("lent")));
  }
  const bool lent_is_clear = !HoldsInput(lent, *this);

  const Field plan("plan");
  for (int i = 0; Result result : blueprint.results) {
    const v1::Output& wanted = request.plan().outputs(i);
    const Field field = plan.Member("outputs", i++);
    ASSIGN_OR_RETURN(result.place, PlaceOf(wanted, request, field));
    if (result.place == Result::Place::kDestination) {
      const Field destination = field.Member("destination");
      ASSIGN_OR_RETURN(result.destination,
                       FindExtent(wanted.destination(), Width(result.type), catalog, destination));
      RETURN_IF_ERROR(CheckApart(result.destination, *this, destination));
      result.direct &= !HoldsInput(result.destination, *this);
    } else {
      result.direct &= result.place == Result::Place::kLent && lent_is_clear;
    }
    results.push_back(result);
  }
  return absl::OkStatus();
}

}  // namespace warpmill::plan
