//! Where unmodified programs make their device. Many sort the list again, so its order does not tell.

use crate::world::rendering::*;
use crate::world::*;

fn laptops(program: &Program) -> impl Iterator<Item = World> {
    stacks()
        .filter(|stack| program.is_installed(*stack))
        .map(World::rendering_laptop)
}

fn follows_each_choice(program: &Program) {
    for world in laptops(program) {
        world
            .land_with_flags(program, &[], &["--only", "integrated"])
            .is_on(Gpu::Intel);

        world.vkpick(&["use", "intel"]).ok();
        world.land(program, &[]).is_on(Gpu::Intel);
        world
            .land(program, &["__NV_PRIME_RENDER_OFFLOAD=1"])
            .is_on(Gpu::Nvidia);

        world.vkpick(&["use", "intel", "--only"]).ok();
        world.land(program, &[]).is_on(Gpu::Intel);
    }
}

/// Otherwise a program could land on the iGPU with no help from us.
#[test]
fn without_the_layer_each_program_loads_both_drivers_and_takes_the_card() {
    for world in stacks().map(World::rendering_laptop) {
        for program in PROGRAMS
            .iter()
            .filter(|program| program.is_installed(world.stack))
        {
            let landing = world.land(program, &["VKPICK_DISABLE=1"]);
            landing.is_on(Gpu::Nvidia);
            assert_eq!(landing.loaded, Gpu::BOTH.into(), "{}", landing.story);
        }
    }
}

#[test]
fn vkcube() {
    follows_each_choice(&VKCUBE);
}

#[test]
fn ffmpeg() {
    follows_each_choice(&FFMPEG);
}

#[test]
fn wgpu() {
    follows_each_choice(&WGPU);
}

#[test]
fn wgpu_at_low_power_takes_the_card_that_was_named() {
    let program = &LOW_POWER_WGPU;
    for world in laptops(program) {
        world.land(program, &[]).is_on(Gpu::Intel);
        world
            .land_with_flags(program, &[], &["--use", "nvidia"])
            .is_on(Gpu::Nvidia);
        world.choose("nvidia --exe python*").ok();
        world.land(program, &[]).is_on(Gpu::Nvidia);
    }
}

#[test]
fn mpv() {
    follows_each_choice(&MPV);
}

#[test]
fn gtk() {
    follows_each_choice(&GTK);
}

#[test]
fn zink_obeys_a_flag() {
    for world in laptops(&ZINK) {
        world
            .land_with_flags(&ZINK, &[], &["--only", "integrated"])
            .is_on(Gpu::Intel);
        world
            .land_with_flags(&ZINK, &[], &["--only", "discrete"])
            .is_on(Gpu::Nvidia);
    }
}
