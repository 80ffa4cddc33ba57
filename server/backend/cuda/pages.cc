#include "server/backend/cuda/pages.h"

#include "base/status.h"

namespace warpmill::backend::cuda {
namespace {

// Remapping pages of this size takes 1.4 ms for each GiB; with pages of 2 MiB it takes 24 ms.
constexpr size_t kPageSize = size_t{32} << 20;

class DevicePages final : public memory::Pages {
 public:
  explicit DevicePages(const Context& context)
      : context_(context), location_{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = context.device()} {}

  ~DevicePages() override {
    if (reserved_ != 0) context_->cuMemAddressFree(base_, reserved_);
  }

  size_t page_size() const override { return kPageSize; }

  absl::StatusOr<std::byte*> Reserve(size_t size) override {
    RETURN_IF_ERROR(context_.Check(context_->cuMemAddressReserve(&base_, size, kPageSize, 0, 0),
                                   "reserving addresses"));
    reserved_ = size;
    return reinterpret_cast<std::byte*>(base_);
  }

  absl::StatusOr<Page> Create() override {
    const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                         .location = location_};
    CUmemGenericAllocationHandle page = 0;
    RETURN_IF_ERROR(context_.Check(context_->cuMemCreate(&page, kPageSize, &properties, 0),
                                   "allocating device memory"));
    return page;
  }

  void Destroy(Page page) override { context_->cuMemRelease(page); }

  absl::Status Map(Page page, std::byte* address) override {
    const CUdeviceptr at = DevicePointer(address);
    RETURN_IF_ERROR(
        context_.Check(context_->cuMemMap(at, kPageSize, 0, page, 0), "mapping a page"));
    const CUmemAccessDesc access{location_, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    const CUresult opened = context_->cuMemSetAccess(at, kPageSize, &access, 1);
    if (opened != CUDA_SUCCESS) Unmap(address);
    return context_.Check(opened, "opening a page");
  }

  void Unmap(std::byte* address) override {
    context_->cuMemUnmap(DevicePointer(address), kPageSize);
  }

 private:
  const Context& context_;
  CUmemLocation location_;
  CUdeviceptr base_ = 0;
  size_t reserved_ = 0;
};

}  // namespace

std::unique_ptr<memory::Pages> MakePages(const Context& context) {
  return std::make_unique<DevicePages>(context);
}

}  // namespace warpmill::backend::cuda
