// All kernels of the sort, which sort/arguments.h describes.
#pragma once

#include "kernels/device/sort/buckets.cuh"
#include "kernels/device/sort/curve.cuh"
#include "kernels/device/sort/finish.cuh"
#include "kernels/device/sort/segments.cuh"
#include "kernels/device/sort/split.cuh"
#include "kernels/device/sort/splitters.cuh"
