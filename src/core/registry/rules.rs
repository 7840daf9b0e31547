//! Our feature groups, and the rules that the specification states only in prose.
//! Numbers in comments are those of the valid-usage IDs.

pub const EIGHT_BIT: &[&str] = &[
    "shaderInt8",
    "storageBuffer8BitAccess",
    "uniformAndStorageBuffer8BitAccess",
    "storagePushConstant8",
];
pub const SIXTEEN_BIT: &[&str] = &[
    "shaderInt16",
    "shaderFloat16",
    "storageBuffer16BitAccess",
    "uniformAndStorageBuffer16BitAccess",
    "storagePushConstant16",
    "storageInputOutput16",
];

pub const GROUPS: &[(&str, &[&str])] = &[
    ("8bit", EIGHT_BIT),
    ("16bit", SIXTEEN_BIT),
    ("bfloat16", &["shaderBFloat16Type"]),
    ("float8", &["shaderFloat8"]),
];

/// Beside an aggregate, the extension demands the bit. Without one, the extension is the way to get
/// the feature (04476, 02831 to 02835, 10858).
pub const TIES: &[(&str, &str)] = &[
    ("VK_KHR_shader_draw_parameters", "shaderDrawParameters"),
    ("VK_KHR_draw_indirect_count", "drawIndirectCount"),
    (
        "VK_KHR_sampler_mirror_clamp_to_edge",
        "samplerMirrorClampToEdge",
    ),
    ("VK_EXT_descriptor_indexing", "descriptorIndexing"),
    ("VK_EXT_sampler_filter_minmax", "samplerFilterMinmax"),
    (
        "VK_EXT_shader_viewport_index_layer",
        "shaderOutputViewportIndex",
    ),
    ("VK_EXT_shader_viewport_index_layer", "shaderOutputLayer"),
    ("VK_KHR_push_descriptor", "pushDescriptor"),
];

pub fn tied_extension(feature: &str) -> Option<&'static str> {
    let (extension, _) = TIES.iter().find(|(_, tied)| *tied == feature)?;
    Some(extension)
}

/// The first feature needs the second.
pub const PREREQUISITES: &[(&str, &str)] = &[
    // 01431, 00580, 00581, 07032, 07033, 03575, 04000, 04896 to 04898, 04975
    ("variablePointers", "variablePointersStorageBuffer"),
    ("multiviewGeometryShader", "multiview"),
    ("multiviewTessellationShader", "multiview"),
    ("multiviewMeshShader", "multiview"),
    (
        "primitiveFragmentShadingRateMeshShader",
        "primitiveFragmentShadingRate",
    ),
    (
        "rayTracingPipelineShaderGroupHandleCaptureReplayMixed",
        "rayTracingPipelineShaderGroupHandleCaptureReplay",
    ),
    ("robustBufferAccess2", "robustBufferAccess"),
    ("sparseImageInt64Atomics", "shaderImageInt64Atomics"),
    ("sparseImageFloat32Atomics", "shaderImageFloat32Atomics"),
    ("sparseImageFloat32AtomicAdd", "shaderImageFloat32AtomicAdd"),
    (
        "sparseImageFloat32AtomicMinMax",
        "shaderImageFloat32AtomicMinMax",
    ),
    // The chapter "Sparse Resources".
    ("sparseResidencyBuffer", "sparseBinding"),
    ("sparseResidencyImage2D", "sparseBinding"),
    ("sparseResidencyImage3D", "sparseBinding"),
    ("sparseResidency2Samples", "sparseBinding"),
    ("sparseResidency4Samples", "sparseBinding"),
    ("sparseResidency8Samples", "sparseBinding"),
    ("sparseResidency16Samples", "sparseBinding"),
    ("sparseResidencyAliased", "sparseBinding"),
    // Legal alone, but of no use.
    (
        "workgroupMemoryExplicitLayout8BitAccess",
        "workgroupMemoryExplicitLayout",
    ),
    (
        "workgroupMemoryExplicitLayout16BitAccess",
        "workgroupMemoryExplicitLayout",
    ),
    ("shaderBFloat16DotProduct", "shaderBFloat16Type"),
    ("shaderBFloat16CooperativeMatrix", "shaderBFloat16Type"),
    ("shaderBFloat16CooperativeMatrix", "cooperativeMatrix"),
    ("shaderFloat8CooperativeMatrix", "shaderFloat8"),
    ("shaderFloat8CooperativeMatrix", "cooperativeMatrix"),
];

/// A device with the first feature has at least one of the others, by the chapter "Features".
pub const NEEDS_ONE_OF: &[(&str, &[&str])] = &[
    (
        "shaderTessellationAndGeometryPointSize",
        &["geometryShader", "tessellationShader"],
    ),
    (
        "shaderResourceResidency",
        &[
            "sparseResidencyBuffer",
            "sparseResidencyImage2D",
            "sparseResidencyImage3D",
            "sparseResidency2Samples",
            "sparseResidency4Samples",
            "sparseResidency8Samples",
            "sparseResidency16Samples",
            "sparseResidencyAliased",
        ],
    ),
];

/// No feature or extension on the left may be enabled with one on the right.
pub type Conflict = (&'static [&'static str], &'static [&'static str]);

/// The side of a conflict that `name` is not on; empty if it is on neither.
pub fn conflicting(name: &str, &(left, right): &Conflict) -> &'static [&'static str] {
    if left.contains(&name) {
        right
    } else if right.contains(&name) {
        left
    } else {
        &[]
    }
}

pub const CONFLICTS: &[Conflict] = &[
    // 00374
    (&[NEGATIVE_VIEWPORT], &["VK_KHR_maintenance1"]),
    // 03328, 04748
    (
        &["VK_EXT_buffer_device_address"],
        &["VK_KHR_buffer_device_address", "bufferDeviceAddress"],
    ),
    // 08095
    (&["VK_AMD_shader_fragment_mask"], &["descriptorBuffer"]),
    // 04478 to 04483
    (
        &["shadingRateImage", "fragmentDensityMap"],
        &[
            "pipelineFragmentShadingRate",
            "primitiveFragmentShadingRate",
            "attachmentFragmentShadingRate",
        ],
    ),
];

/// A conflict only on devices without `robustBufferAccessUpdateAfterBind` (10247).
pub const ROBUSTNESS_CONFLICT: Conflict = (
    &["robustBufferAccess"],
    &[
        "descriptorBindingUniformBufferUpdateAfterBind",
        "descriptorBindingStorageBufferUpdateAfterBind",
        "descriptorBindingUniformTexelBufferUpdateAfterBind",
        "descriptorBindingStorageTexelBufferUpdateAfterBind",
    ],
);

/// Forbidden on any device of Vulkan 1.1 or later (01840).
pub const NEGATIVE_VIEWPORT: &str = "VK_AMD_negative_viewport_height";

/// The loader acts on these before any layer runs.
pub const LOADER_EXTENSIONS: &[&str] = &[
    "VK_KHR_portability_enumeration",
    "VK_LUNARG_direct_driver_loading",
];
