//! What a kernel's argument takes, as far as `clGetKernelArgInfo` tells.

use opencl_sys::*;

use crate::InfoTable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    Buffer,
    /// An image or a pipe.
    OpaqueMemory,
    Local,
    Sampler,
    Queue,
    /// A built-in scalar or vector type of this size.
    Number(usize),
    /// A private type that only the compiler knows: a struct, or a typedef, perhaps of a sampler.
    Private,
    /// The driver has no argument info.
    Unknown,
}

impl InfoTable {
    pub fn parameter(&self) -> Parameter {
        let type_name = self.text(CL_KERNEL_ARG_TYPE_NAME);
        let accessed = self.number(CL_KERNEL_ARG_ACCESS_QUALIFIER) as u32;
        let opaque = (CL_KERNEL_ARG_ACCESS_READ_ONLY..=CL_KERNEL_ARG_ACCESS_READ_WRITE).contains(&accessed);
        match self.number(CL_KERNEL_ARG_ADDRESS_QUALIFIER) as u32 {
            _ if type_name == "sampler_t" => Parameter::Sampler,
            _ if type_name == "queue_t" => Parameter::Queue,
            CL_KERNEL_ARG_ADDRESS_LOCAL => Parameter::Local,
            _ if opaque && !type_name.ends_with('*') => Parameter::OpaqueMemory,
            CL_KERNEL_ARG_ADDRESS_GLOBAL | CL_KERNEL_ARG_ADDRESS_CONSTANT => Parameter::Buffer,
            CL_KERNEL_ARG_ADDRESS_PRIVATE => {
                number_size(&type_name).map_or(Parameter::Private, Parameter::Number)
            }
            _ => Parameter::Unknown,
        }
    }
}

impl Parameter {
    pub fn takes_handle(self) -> bool {
        matches!(self, Self::Buffer | Self::OpaqueMemory | Self::Sampler | Self::Queue)
    }
}

fn number_size(type_name: &str) -> Option<usize> {
    let (scalar, lanes) =
        type_name.split_at(type_name.find(|c: char| c.is_ascii_digit()).unwrap_or(type_name.len()));
    let scalar = match scalar {
        "char" | "uchar" => 1,
        "short" | "ushort" | "half" => 2,
        "int" | "uint" | "float" => 4,
        "long" | "ulong" | "double" => 8,
        _ => return None,
    };
    match lanes {
        "" => Some(scalar),
        "2" => Some(2 * scalar),
        "3" | "4" => Some(4 * scalar),
        "8" => Some(8 * scalar),
        "16" => Some(16 * scalar),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::number_size;

    #[test]
    fn only_built_in_types_have_a_known_size() {
        assert_eq!(["uchar", "float3", "double16"].map(number_size), [Some(1), Some(16), Some(128)]);
        assert_eq!(["int32_t", "real", "float5"].map(number_size), [None; 3]);
    }
}
