//! The sizes of images and of their pixels.

use opencl_sys::*;

use crate::{Extent, NewImage, Place};

/// The bytes in a pixel, or `None` if the order and the type make no format.
#[allow(non_upper_case_globals)]
pub fn element_size(order: cl_channel_order, channel_type: cl_channel_type) -> Option<u64> {
    let channels = match order {
        CL_R | CL_A | CL_INTENSITY | CL_LUMINANCE | CL_DEPTH => 1,
        CL_RG | CL_RA | CL_Rx => 2,
        CL_RGB | CL_RGx | CL_sRGB => 3,
        CL_RGBA | CL_BGRA | CL_ARGB | CL_ABGR | CL_RGBx | CL_sRGBx | CL_sRGBA | CL_sBGRA => 4,
        _ => return None,
    };
    let packed = matches!(order, CL_RGB | CL_RGBx);
    match channel_type {
        CL_SNORM_INT8 | CL_UNORM_INT8 | CL_SIGNED_INT8 | CL_UNSIGNED_INT8 => Some(channels),
        CL_SNORM_INT16 | CL_UNORM_INT16 | CL_SIGNED_INT16 | CL_UNSIGNED_INT16 | CL_HALF_FLOAT => {
            Some(2 * channels)
        }
        CL_SIGNED_INT32 | CL_UNSIGNED_INT32 | CL_FLOAT => Some(4 * channels),
        CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 if packed => Some(2),
        CL_UNORM_INT_101010 if packed => Some(4),
        CL_UNORM_INT_101010_2 if order == CL_RGBA => Some(4),
        _ => None,
    }
}

impl NewImage {
    pub fn element_size(&self) -> Option<u64> {
        element_size(self.channel_order, self.channel_type)
    }

    /// How many coordinates name a pixel, counting the index into an array.
    pub fn coordinates(&self) -> Option<usize> {
        match self.image_type {
            CL_MEM_OBJECT_IMAGE1D | CL_MEM_OBJECT_IMAGE1D_BUFFER => Some(1),
            CL_MEM_OBJECT_IMAGE2D | CL_MEM_OBJECT_IMAGE1D_ARRAY => Some(2),
            CL_MEM_OBJECT_IMAGE3D | CL_MEM_OBJECT_IMAGE2D_ARRAY => Some(3),
            _ => None,
        }
    }

    /// The whole image at a mipmap level, as the region of a transfer.
    pub fn extent(&self, level: u32) -> Extent {
        let shrink = |size: u64| size.checked_shr(level).unwrap_or(0).max(size.min(1));
        let [y, z] = match self.image_type {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [self.array_size, 1],
            CL_MEM_OBJECT_IMAGE2D => [shrink(self.height), 1],
            CL_MEM_OBJECT_IMAGE2D_ARRAY => [shrink(self.height), self.array_size],
            CL_MEM_OBJECT_IMAGE3D => [shrink(self.height), shrink(self.depth)],
            _ => [1, 1],
        };
        Extent { x: shrink(self.width), y, z }
    }

    /// Whether a box lies in the image. A mipmap level follows the coordinates in the origin.
    pub fn contains(&self, place: &Place, extent: Extent) -> bool {
        let mut origin = [place.x, place.y, place.z, place.w];
        let level = std::mem::take(&mut origin[self.coordinates().unwrap_or(3)]);
        level < self.mip_levels.max(1).into()
            && !extent.is_empty()
            && extent.fits([origin[0], origin[1], origin[2]], self.extent(level as u32))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_must_lie_in_its_mipmap_level() {
        let image = NewImage {
            image_type: CL_MEM_OBJECT_IMAGE2D,
            width: 8,
            height: 4,
            mip_levels: 3,
            ..NewImage::default()
        };
        let level = |z| Place { z, ..Place::default() };
        assert!(image.contains(&level(0), Extent::new([8, 4, 1])));
        assert!(image.contains(&level(2), Extent::new([2, 1, 1])));
        assert!(!image.contains(&level(1), Extent::new([8, 4, 1])));
        assert!(!image.contains(&level(3), Extent::line(1)));
    }

    #[test]
    fn packed_types_need_their_orders() {
        assert_eq!(element_size(CL_RGB, CL_UNORM_SHORT_565), Some(2));
        assert_eq!(element_size(CL_RGBA, CL_UNORM_SHORT_565), None);
        assert_eq!(element_size(CL_RGBA, CL_FLOAT), Some(16));
    }
}
