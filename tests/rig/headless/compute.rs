//! Runs small-types.comp on the first queue.

use ash::vk;
use serde_json::{Value, json};

#[repr(C)]
#[derive(Clone, Copy)]
struct Values {
    integers: [i8; 4],
    floats: [u16; 4],
}

/// The floats are 1, 3, -5 and 1000.
const INPUT: Values = Values {
    integers: [1, 27, 28, -100],
    floats: [0x3c00, 0x4200, 0xc500, 0x63d0],
};
const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;

/// For normal numbers.
fn widen(half: u16) -> f32 {
    let half = u32::from(half);
    f32::from_bits((half & 0x8000) << 16 | ((half & 0x7fff) + (112 << 10)) << 13)
}

unsafe fn host_buffer(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    device: &ash::Device,
) -> (vk::Buffer, vk::DeviceMemory) {
    let info = vk::BufferCreateInfo::default()
        .size(size_of::<Values>() as u64)
        .usage(vk::BufferUsageFlags::STORAGE_BUFFER);
    let buffer = device.create_buffer(&info, None).unwrap();
    let needs = device.get_buffer_memory_requirements(buffer);
    let types = instance
        .get_physical_device_memory_properties(physical)
        .memory_types;
    let wanted = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
    let index = (0..32).find(|index| {
        needs.memory_type_bits >> index & 1 == 1
            && types[*index as usize].property_flags.contains(wanted)
    });
    let info = vk::MemoryAllocateInfo::default()
        .allocation_size(needs.size)
        .memory_type_index(index.unwrap());
    let memory = device.allocate_memory(&info, None).unwrap();
    device.bind_buffer_memory(buffer, memory, 0).unwrap();
    (buffer, memory)
}

unsafe fn dispatch(
    device: &ash::Device,
    pipeline: vk::Pipeline,
    layout: vk::PipelineLayout,
    sets: &[vk::DescriptorSet],
) {
    let pool = device
        .create_command_pool(&vk::CommandPoolCreateInfo::default(), None)
        .unwrap();
    let buffers = device
        .allocate_command_buffers(
            &vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1),
        )
        .unwrap();
    let commands = buffers[0];
    device
        .begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())
        .unwrap();
    device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
    device.cmd_bind_descriptor_sets(
        commands,
        vk::PipelineBindPoint::COMPUTE,
        layout,
        0,
        sets,
        &[],
    );
    device.cmd_dispatch(commands, 1, 1, 1);
    let barrier = vk::MemoryBarrier::default()
        .src_access_mask(vk::AccessFlags::SHADER_WRITE)
        .dst_access_mask(vk::AccessFlags::HOST_READ);
    let (from, to) = (
        vk::PipelineStageFlags::COMPUTE_SHADER,
        vk::PipelineStageFlags::HOST,
    );
    device.cmd_pipeline_barrier(
        commands,
        from,
        to,
        vk::DependencyFlags::empty(),
        &[barrier],
        &[],
        &[],
    );
    device.end_command_buffer(commands).unwrap();
    let queue = device.get_device_queue(0, 0);
    device
        .queue_submit(
            queue,
            &[vk::SubmitInfo::default().command_buffers(&buffers)],
            vk::Fence::null(),
        )
        .unwrap();
    device.queue_wait_idle(queue).unwrap();
    device.destroy_command_pool(pool, None);
}

pub unsafe fn run(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    device: &ash::Device,
    shader: &str,
    only_compiles: bool,
) -> Value {
    let (buffer, memory) = host_buffer(instance, physical, device);
    let values = device
        .map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())
        .unwrap()
        .cast::<Values>();
    values.write(INPUT);

    let bindings = [vk::DescriptorSetLayoutBinding::default()
        .descriptor_type(STORAGE)
        .descriptor_count(1)
        .stage_flags(vk::ShaderStageFlags::COMPUTE)];
    let set_layouts = [device
        .create_descriptor_set_layout(
            &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
            None,
        )
        .unwrap()];
    let sizes = [vk::DescriptorPoolSize {
        ty: STORAGE,
        descriptor_count: 1,
    }];
    let pool = device
        .create_descriptor_pool(
            &vk::DescriptorPoolCreateInfo::default()
                .max_sets(1)
                .pool_sizes(&sizes),
            None,
        )
        .unwrap();
    let sets = device
        .allocate_descriptor_sets(
            &vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&set_layouts),
        )
        .unwrap();
    let ranges = [vk::DescriptorBufferInfo {
        buffer,
        offset: 0,
        range: vk::WHOLE_SIZE,
    }];
    device.update_descriptor_sets(
        &[vk::WriteDescriptorSet::default()
            .dst_set(sets[0])
            .descriptor_type(STORAGE)
            .buffer_info(&ranges)],
        &[],
    );

    let code = ash::util::read_spv(&mut std::fs::File::open(shader).unwrap()).unwrap();
    let module = device
        .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)
        .unwrap();
    let layout = device
        .create_pipeline_layout(
            &vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts),
            None,
        )
        .unwrap();
    let stage = vk::PipelineShaderStageCreateInfo::default()
        .stage(vk::ShaderStageFlags::COMPUTE)
        .module(module)
        .name(c"main");
    let info = vk::ComputePipelineCreateInfo::default()
        .stage(stage)
        .layout(layout);
    let pipeline = device
        .create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
        .unwrap()[0];
    if !only_compiles {
        dispatch(device, pipeline, layout, &sets);
    }
    let Values { integers, floats } = values.read();

    device.destroy_pipeline(pipeline, None);
    device.destroy_pipeline_layout(layout, None);
    device.destroy_shader_module(module, None);
    device.destroy_descriptor_pool(pool, None);
    device.destroy_descriptor_set_layout(set_layouts[0], None);
    device.destroy_buffer(buffer, None);
    device.free_memory(memory, None);
    json!({ "int8": integers, "float16": floats.map(widen) })
}
