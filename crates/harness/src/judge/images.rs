//! Expectations about pixels and golden pictures.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use super::values::{self, Differences, is_close};
use super::{Judge, Verdict};
use crate::error::{Place, Result, Stop};
use crate::outcome::Pictures;
use crate::picture::Picture;
use crate::scenario::{Image, ImageExpectation, ImageId, ImageTest};

/// One level and layer of an image, as read back.
struct Texels<'a> {
    image: &'a Image,
    size: [u32; 3],
    bytes: Vec<u8>,
}

impl Texels<'_> {
    /// The slices of a 3D image go one below the other.
    fn picture(&self) -> Picture {
        let (texel, [width, height, depth]) = (&self.image.texel, self.size);
        Picture {
            size: [width, height * depth],
            pixels: self
                .bytes
                .chunks_exact(texel.bytes)
                .map(|bytes| texel.to_rgba8(bytes))
                .collect(),
        }
    }

    fn colors(&self, expected: &ImageExpectation, color: &[f64]) -> Differences {
        let (texel, [width, height, _]) =
            (&self.image.texel, self.size.map(|length| length as usize));
        let count = if expected.pixel.is_some() {
            1
        } else {
            usize::MAX
        };
        let mut differences = Differences::default();
        for (index, bytes) in self
            .bytes
            .chunks_exact(texel.bytes)
            .enumerate()
            .skip(expected.first_texel(self.size))
            .take(count)
        {
            let found = texel.decode(bytes);
            let is_same = color
                .iter()
                .zip(found)
                .enumerate()
                .all(|(channel, (&value, found))| {
                    is_close(
                        value,
                        found,
                        expected.tolerance + texel.rounding(channel, value),
                    )
                });
            differences.check(is_same, || {
                let found: Vec<_> = found
                    .iter()
                    .take(color.len())
                    .map(|value| (value * 1e4).round() / 1e4)
                    .collect();
                format!(
                    "pixel ({}, {}): expected {color:?}, found {found:?}",
                    index % width,
                    index / width % height
                )
            });
        }
        differences
    }
}

impl Judge<'_> {
    pub(super) fn image(
        &mut self,
        id: ImageId,
        expected: &ImageExpectation,
        place: Place,
    ) -> Result<Verdict> {
        let image = &self.objects[id];
        let texels = Texels {
            image,
            size: image.level_size(expected.level),
            bytes: self.resources.texels(id, expected.level, expected.layer)?,
        };
        let subject = format!("image `{}`", image.name);
        let verdict = match &expected.test {
            ImageTest::Golden { path, max_pixels } => {
                return self.golden(
                    &subject,
                    &texels.picture(),
                    path,
                    expected.tolerance,
                    *max_pixels,
                    place,
                );
            }
            ImageTest::Color(color) => texels.colors(expected, color).message(&subject, "pixels"),
            ImageTest::Texels(data) => {
                let start = expected.first_texel(texels.size) * image.texel.bytes;
                values::compare(data, &texels.bytes, start, expected.tolerance, &|buffer| {
                    self.resources.address(buffer)
                })
                .message(&subject, "values")
            }
        };
        if verdict.is_some() {
            self.show(subject, false, None, &texels.picture(), None)?;
        }
        Ok(verdict)
    }

    fn golden(
        &mut self,
        subject: &str,
        actual: &Picture,
        path: &Path,
        tolerance: f64,
        max_pixels: usize,
        place: Place,
    ) -> Result<Verdict> {
        let name = path.display();
        let golden = match Picture::read(path) {
            Ok(golden) => Some(golden),
            Err(error) if error.kind() == ErrorKind::NotFound || self.settings.bless => None,
            Err(error) => return Err(place.mistake(format!("cannot read {name}: {error}"))),
        };
        // A fraction of one step would mean nothing, so it is a fraction of the whole range.
        let steps = if tolerance < 1.0 {
            tolerance * 255.0
        } else {
            tolerance
        };
        let difference = golden
            .as_ref()
            .filter(|golden| golden.size == actual.size)
            .map(|golden| Difference::new(golden, actual, steps));
        let problem = match (&golden, &difference) {
            (None, _) => Some(format!("the golden picture {name} does not exist")),
            (Some(golden), None) => {
                let (found, wanted) = (actual.size, golden.size);
                Some(format!(
                    "{subject} is {found:?} pixels, but {name} is {wanted:?}"
                ))
            }
            (_, Some(Difference { count, largest, .. })) => (*count > max_pixels).then(|| {
                let share = format!("{count} of {} pixels", actual.pixels.len());
                format!("{subject} differs from {name} in {share}, by up to {largest} of 255")
            }),
        };
        let difference = difference.map(|difference| difference.picture);
        let [actual_path, difference_path] =
            ["actual.png", "diff.png"].map(|extension| path.with_extension(extension));
        // Those of an earlier failure would mislead. That there are none is no error.
        let _ = [&actual_path, &difference_path].map(fs::remove_file);
        if problem.is_some() && self.settings.bless {
            write(path, actual)?;
            self.outcome.blessed.push(name.to_string());
            return self
                .show(subject.to_owned(), true, Some(actual), actual, None)
                .map(|()| None);
        }
        self.show(
            format!("{subject} and {name}"),
            problem.is_none(),
            golden.as_ref(),
            actual,
            difference.as_ref(),
        )?;
        let Some(mut message) = problem else {
            return Ok(None);
        };
        write(&actual_path, actual)?;
        message += &format!("\nwrote {}", actual_path.display());
        if let Some(difference) = &difference {
            write(&difference_path, difference)?;
            message += &format!(" and {}", difference_path.display());
        }
        Ok(Some(
            message + "\nif the new picture is right, run again with --bless",
        ))
    }

    fn show(
        &mut self,
        title: String,
        matched: bool,
        expected: Option<&Picture>,
        actual: &Picture,
        difference: Option<&Picture>,
    ) -> Result<()> {
        if self.settings.details {
            let png = |picture: &Picture| {
                picture
                    .to_png()
                    .map_err(|error| Stop::Failed(format!("cannot encode a picture: {error}")))
            };
            let (expected, difference) = (
                expected.map(png).transpose()?,
                difference.map(png).transpose()?,
            );
            self.outcome.pictures.push(Pictures {
                title,
                matched,
                expected,
                actual: png(actual)?,
                difference,
            });
        }
        Ok(())
    }
}

fn write(path: &Path, picture: &Picture) -> Result<()> {
    let written = || -> io::Result<()> {
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(path, picture.to_png()?)
    };
    written().map_err(|error| Stop::Failed(format!("cannot write {}: {error}", path.display())))
}

struct Difference {
    /// The golden picture faded to grey, with each differing pixel in red.
    picture: Picture,
    count: usize,
    largest: u8,
}

impl Difference {
    fn new(golden: &Picture, actual: &Picture, steps: f64) -> Self {
        let (mut count, mut largest) = (0, 0);
        let pixels = golden
            .pixels
            .iter()
            .zip(&actual.pixels)
            .map(|(golden, actual)| {
                let distance = golden
                    .iter()
                    .zip(actual)
                    .map(|(golden, actual)| golden.abs_diff(*actual))
                    .fold(0, u8::max);
                largest = largest.max(distance);
                if f64::from(distance) > steps {
                    count += 1;
                    return [255, 0, 0, 255];
                }
                let grey = 192 + golden[..3].iter().map(|channel| channel / 12).sum::<u8>();
                [grey, grey, grey, 255]
            });
        let picture = Picture {
            size: golden.size,
            pixels: pixels.collect(),
        };
        Self {
            picture,
            count,
            largest,
        }
    }
}
