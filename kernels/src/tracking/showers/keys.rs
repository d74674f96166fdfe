//! The settings of the tree.

use crate::compute::schema::settings;

settings! {
    /// Joins the tracks of a shower, by their geometry alone.
    tree: TreeSettings {
        /// Two tracks have one branch point if they begin this near to each other.
        pair_mm: f32 = 1.0, in 0..=10000;
        /// A track stems from another that passes this near to where it begins.
        attach_mm: f32 = 0.4, in 0..=10000;
        /// Otherwise it stems from a photon, which a track may have radiated at up to this angle.
        photon_angle_rad: f32 = 0.24, in 0..=10;
    }
}
