//! The limits and sparse properties that go with a masked feature.
//!
//! The specification's table "Required Limits" gives a value for a device that lacks the feature. So
//! under `mask = "wideLines"`, a range of line widths from 1 to 255 becomes one from 1 to 1.

use ash::vk;

use crate::core::plan::Mask;

type Lower = fn(&mut vk::PhysicalDeviceProperties);

/// For each feature, how a device without it describes itself.
const WITHOUT: &[(&str, Lower)] = &[
    ("dualSrcBlend", |device| {
        device.limits.max_fragment_dual_src_attachments = 0;
    }),
    ("fullDrawIndexUint32", |device| {
        device.limits.max_draw_indexed_index_value = (1 << 24) - 1;
    }),
    ("geometryShader", |device| {
        device.limits.max_geometry_shader_invocations = 0;
        device.limits.max_geometry_input_components = 0;
        device.limits.max_geometry_output_components = 0;
        device.limits.max_geometry_output_vertices = 0;
        device.limits.max_geometry_total_output_components = 0;
    }),
    ("largePoints", |device| {
        device.limits.point_size_range = [1.0, 1.0];
        device.limits.point_size_granularity = 0.0;
    }),
    ("multiDrawIndirect", |device| {
        device.limits.max_draw_indirect_count = 1;
    }),
    ("multiViewport", |device| {
        device.limits.max_viewports = 1;
    }),
    ("samplerAnisotropy", |device| {
        device.limits.max_sampler_anisotropy = 1.0;
    }),
    ("sampleRateShading", |device| {
        device.limits.min_interpolation_offset = 0.0;
        device.limits.max_interpolation_offset = 0.0;
        device.limits.sub_pixel_interpolation_offset_bits = 0;
    }),
    ("shaderClipDistance", |device| {
        device.limits.max_clip_distances = 0;
        fit_combined_distances(&mut device.limits);
    }),
    ("shaderCullDistance", |device| {
        device.limits.max_cull_distances = 0;
        fit_combined_distances(&mut device.limits);
    }),
    ("shaderImageGatherExtended", |device| {
        device.limits.min_texel_gather_offset = 0;
        device.limits.max_texel_gather_offset = 0;
    }),
    ("shaderStorageImageMultisample", |device| {
        device.limits.storage_image_sample_counts = vk::SampleCountFlags::TYPE_1;
    }),
    ("sparseBinding", |device| {
        device.limits.sparse_address_space_size = 0;
        device.sparse_properties = vk::PhysicalDeviceSparseProperties::default();
    }),
    ("sparseResidencyImage2D", |device| {
        device.sparse_properties.residency_standard2_d_block_shape = vk::FALSE;
    }),
    ("sparseResidencyImage3D", |device| {
        device.sparse_properties.residency_standard3_d_block_shape = vk::FALSE;
    }),
    ("tessellationShader", |device| {
        let limits = &mut device.limits;
        limits.max_tessellation_generation_level = 0;
        limits.max_tessellation_patch_size = 0;
        limits.max_tessellation_control_per_vertex_input_components = 0;
        limits.max_tessellation_control_per_vertex_output_components = 0;
        limits.max_tessellation_control_per_patch_output_components = 0;
        limits.max_tessellation_control_total_output_components = 0;
        limits.max_tessellation_evaluation_input_components = 0;
        limits.max_tessellation_evaluation_output_components = 0;
    }),
    ("wideLines", |device| {
        device.limits.line_width_range = [1.0, 1.0];
        device.limits.line_width_granularity = 0.0;
    }),
];

/// The combined limit serves both kinds of distance, so it keeps room for the kind that is left.
fn fit_combined_distances(limits: &mut vk::PhysicalDeviceLimits) {
    let left = limits.max_clip_distances.max(limits.max_cull_distances);
    let combined = &mut limits.max_combined_clip_and_cull_distances;
    *combined = left.min(*combined);
}

/// The features that take a value with them.
pub fn features() -> impl Iterator<Item = &'static str> {
    WITHOUT.iter().map(|(feature, _)| *feature)
}

pub fn lower(mask: &Mask, device: &mut vk::PhysicalDeviceProperties) {
    for (feature, lower) in WITHOUT {
        if mask.hides(feature) {
            lower(device);
        }
    }
}

pub const SPARSE_BINDING: &str = "sparseBinding";

/// The feature that a partly resident image needs, by its type and its number of samples.
const RESIDENCY: [(vk::ImageType, vk::SampleCountFlags, &str); 6] = {
    use vk::{ImageType as Image, SampleCountFlags as Samples};
    [
        (Image::TYPE_2D, Samples::TYPE_1, "sparseResidencyImage2D"),
        (Image::TYPE_2D, Samples::TYPE_2, "sparseResidency2Samples"),
        (Image::TYPE_2D, Samples::TYPE_4, "sparseResidency4Samples"),
        (Image::TYPE_2D, Samples::TYPE_8, "sparseResidency8Samples"),
        (Image::TYPE_2D, Samples::TYPE_16, "sparseResidency16Samples"),
        (Image::TYPE_3D, Samples::TYPE_1, "sparseResidencyImage3D"),
    ]
};

/// The features that take sparse formats with them. Each of them goes with `sparseBinding`.
pub fn residency_features() -> impl Iterator<Item = &'static str> {
    RESIDENCY.iter().map(|(_, _, feature)| *feature)
}

pub fn hides_formats(mask: &Mask, image: vk::ImageType, samples: vk::SampleCountFlags) -> bool {
    let row = RESIDENCY
        .iter()
        .find(|row| (row.0, row.1) == (image, samples));
    mask.hides(SPARSE_BINDING) || row.is_some_and(|(_, _, feature)| mask.hides(feature))
}
