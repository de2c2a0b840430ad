//! What the steps of one scenario share while they are planned.

use ash::vk;

use super::library::Library;
use crate::Settings;
use crate::gpu::{Adapter, Needs};
use crate::scenario::Objects;

pub(super) struct Planner<'a> {
    pub adapter: &'a Adapter,
    pub settings: &'a Settings,
    pub library: &'a mut Library,
    pub objects: &'a mut Objects,
    pub image_usage: Vec<vk::ImageUsageFlags>,
    pub needs: Needs,
}
