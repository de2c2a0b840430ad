//! Reads the channels of a texel, going by its format's name.

use ash::vk;
use spv_instrument_report::Format;

use crate::scalar::{Class, Scalar, little_endian};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    Unorm,
    Snorm,
    Plain(Class),
    /// The small floats of `B10G11R11`: a half without its sign and low bits.
    UnsignedFloat,
}

#[derive(Clone, Copy, Debug)]
struct Channel {
    /// 0 to 3 for red, green, blue and alpha. Depth counts as red.
    index: usize,
    shift: u32,
    bits: u32,
}

/// A format's texels as they are copied to and from buffers: of a depth format, the depth alone.
#[derive(Clone, Debug)]
pub(crate) struct Texel {
    pub format: Format,
    pub bytes: usize,
    /// The texels across and down that those bytes hold.
    pub block: [u32; 2],
    pub aspects: vk::ImageAspectFlags,
    encoding: Encoding,
    channels: Vec<Channel>,
}

impl Texel {
    /// `None` for a format whose name does not give its channels, and for stencil alone.
    pub fn of(format: Format) -> Option<Self> {
        let name = format.to_string().replace("X8_D24", "X8D24");
        let mut words = name.split('_');
        let (layout, encoding) = (words.next()?, words.next()?);
        let encoding = match encoding {
            "UNORM" | "SRGB" => Encoding::Unorm,
            "SNORM" => Encoding::Snorm,
            "UINT" | "USCALED" => Encoding::Plain(Class::Unsigned),
            "SINT" | "SSCALED" => Encoding::Plain(Class::Signed),
            "SFLOAT" => Encoding::Plain(Class::Float),
            "UFLOAT" if !layout.contains('E') => Encoding::UnsignedFloat,
            _ => return None,
        };
        let widths = layout
            .split(char::is_alphabetic)
            .skip(1)
            .map(|bits| bits.parse::<u32>().ok());
        let letters = layout.chars().filter(|letter| letter.is_alphabetic());
        let mut fields: Vec<_> = letters
            .zip(widths)
            .map(|(letter, bits)| Some((letter, bits?)))
            .collect::<Option<_>>()?;
        if name.contains("_PACK") {
            fields.reverse();
        }
        let (mut shift, mut channels) = (0, Vec::new());
        for (letter, bits) in fields {
            let index = "RGBA".find(if letter == 'D' { 'R' } else { letter });
            channels.extend(index.map(|index| Channel { index, shift, bits }));
            shift += bits;
        }
        let (aspects, bytes) = match (layout.contains('D'), name.contains("_S8")) {
            (false, _) => (vk::ImageAspectFlags::COLOR, format.size()?),
            (true, false) => (vk::ImageAspectFlags::DEPTH, format.size()?),
            (true, true) => (
                vk::ImageAspectFlags::DEPTH | vk::ImageAspectFlags::STENCIL,
                shift.next_power_of_two() / 8,
            ),
        };
        let readable = |channel: &Channel| {
            (1..=64).contains(&channel.bits) && channel.shift + channel.bits <= 8 * bytes
        };
        (!channels.is_empty() && channels.iter().all(readable)).then_some(Self {
            format,
            bytes: bytes as usize,
            block: [1, 1],
            aspects,
            encoding,
            channels,
        })
    }

    /// A compressed format, or another whose texels can only be copied.
    pub fn opaque(format: Format) -> Option<Self> {
        let (bytes, block) = format
            .block()
            .filter(|_| format.name().is_none_or(|name| name.starts_with("E5")))?;
        Some(Self {
            format,
            bytes: bytes as usize,
            block,
            aspects: vk::ImageAspectFlags::COLOR,
            encoding: Encoding::Unorm,
            channels: Vec::new(),
        })
    }

    pub const fn is_opaque(&self) -> bool {
        self.channels.is_empty()
    }

    pub fn has_stencil(&self) -> bool {
        self.aspects.contains(vk::ImageAspectFlags::STENCIL)
    }

    pub fn vk(&self) -> vk::Format {
        vk::Format::from_raw(self.format.0 as i32)
    }

    pub fn is_depth(&self) -> bool {
        self.aspects.contains(vk::ImageAspectFlags::DEPTH)
    }

    /// The aspect that is sampled and copied.
    pub fn aspect(&self) -> vk::ImageAspectFlags {
        self.aspects & !vk::ImageAspectFlags::STENCIL
    }

    /// What kind of number a shader reads and writes.
    pub fn class(&self) -> Class {
        match self.encoding {
            Encoding::Plain(class) => class,
            _ => Class::Float,
        }
    }

    /// Red, green, blue and alpha as stored, normalised formats as fractions. `bytes` is one texel.
    pub fn decode(&self, bytes: &[u8]) -> [f64; 4] {
        let mut color = [0.0, 0.0, 0.0, 1.0];
        for &Channel { index, shift, bits } in &self.channels {
            let held = &bytes[shift as usize / 8..(shift + bits).div_ceil(8) as usize];
            let raw = little_endian(held) >> (shift % 8);
            let read = |class| Scalar { class, bits }.value(raw).to_f64();
            color[index] = match self.encoding {
                Encoding::Unorm => read(Class::Unsigned) * self.step(bits),
                Encoding::Snorm => (read(Class::Signed) * self.step(bits)).max(-1.0),
                Encoding::Plain(class) => read(class),
                Encoding::UnsignedFloat => Scalar {
                    class: Class::Float,
                    bits: 16,
                }
                .value(raw << (15 - bits) & 0x7fff)
                .to_f64(),
            };
        }
        color
    }

    /// How far storing `value` in channel `index` can move it.
    pub fn rounding(&self, index: usize, value: f64) -> f64 {
        let Some(channel) = self.channels.iter().find(|channel| channel.index == index) else {
            return 0.0;
        };
        let mantissa = match (self.encoding, channel.bits) {
            // Vulkan lets a device round to either neighbour.
            (Encoding::Unorm | Encoding::Snorm, bits) => return self.step(bits) * 0.999,
            (Encoding::Plain(Class::Float), 16) => 10,
            (Encoding::Plain(Class::Float), 32) => 23,
            (Encoding::UnsignedFloat, bits) => bits - 5,
            (Encoding::Plain(_), _) => return 0.0,
        };
        value.abs() / f64::from(1u32 << mantissa)
    }

    fn step(&self, bits: u32) -> f64 {
        let magnitude = bits - u32::from(self.encoding == Encoding::Snorm);
        1.0 / (f64::from(magnitude).exp2() - 1.0)
    }

    /// The texel as a picture shows it: integers clamped to a byte, the rest to 0 to 1.
    pub fn to_rgba8(&self, bytes: &[u8]) -> [u8; 4] {
        let scale = if self.class() == Class::Float {
            255.0
        } else {
            1.0
        };
        let [red, green, blue, alpha] = self
            .decode(bytes)
            .map(|value| (value * scale).round() as u8);
        match self.channels.as_slice() {
            [Channel { index: 0, .. }] => [red, red, red, 255],
            channels if channels.iter().all(|channel| channel.index != 3) => {
                [red, green, blue, 255]
            }
            _ => [red, green, blue, alpha],
        }
    }

    pub fn clear_value(&self, color: [f64; 4]) -> vk::ClearValue {
        let color = match self.class() {
            _ if self.is_depth() => {
                let depth = (color[0] as f32).clamp(0.0, 1.0);
                return vk::ClearValue {
                    depth_stencil: vk::ClearDepthStencilValue {
                        depth,
                        stencil: color[1] as u32,
                    },
                };
            }
            Class::Float => vk::ClearColorValue {
                float32: color.map(|value| value as f32),
            },
            Class::Signed => vk::ClearColorValue {
                int32: color.map(|value| value as i32),
            },
            Class::Unsigned => vk::ClearColorValue {
                uint32: color.map(|value| value as u32),
            },
        };
        vk::ClearValue { color }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(name: &str, bytes: &[u8]) -> [f64; 4] {
        let texel = Texel::of(Format::from_name(name).unwrap()).unwrap();
        assert_eq!(texel.bytes, bytes.len(), "{name}");
        texel.decode(bytes).map(|value| (value * 1e6).round() / 1e6)
    }

    #[test]
    fn reads_plain_packed_and_depth_formats() {
        assert_eq!(
            decode("B8G8R8A8_UNORM", &[255, 51, 0, 255]),
            [0.0, 0.2, 1.0, 1.0]
        );
        assert_eq!(decode("R8G8_SNORM", &[0x80, 0x7f]), [-1.0, 1.0, 0.0, 1.0]);
        assert_eq!(decode("R16_SINT", &[0xfe, 0xff]), [-2.0, 0.0, 0.0, 1.0]);
        assert_eq!(
            decode("R5G6B5_UNORM_PACK16", &[0, 0xf8]),
            [1.0, 0.0, 0.0, 1.0]
        );
        let packed: u32 = 2 << 30 | 3 << 20 | 4 << 10 | 5;
        assert_eq!(
            decode("A2B10G10R10_UINT_PACK32", &packed.to_le_bytes()),
            [5.0, 4.0, 3.0, 2.0]
        );
        let floats: u32 = 16 << 27 | 14 << 17 | 15 << 6;
        assert_eq!(
            decode("B10G11R11_UFLOAT_PACK32", &floats.to_le_bytes()),
            [1.0, 0.5, 2.0, 1.0]
        );
        assert_eq!(
            decode("D24_UNORM_S8_UINT", &[255, 255, 255, 9]),
            [1.0, 0.0, 0.0, 1.0]
        );
        assert_eq!(
            decode("D32_SFLOAT_S8_UINT", &0.5f32.to_le_bytes()),
            [0.5, 0.0, 0.0, 1.0]
        );
    }

    #[test]
    fn no_core_format_reads_past_its_texel() {
        for texel in (0..200).filter_map(|number| Texel::of(Format(number))) {
            texel.to_rgba8(&vec![0xff; texel.bytes]);
        }
    }
}
