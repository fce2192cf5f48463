//! What the studies share: where a picture goes, and how it looks.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use plotters::coord::Shift;
use plotters::prelude::*;

/// What drawing gives.
pub type Drawn = Result<(), Box<dyn Error>>;

/// A picture, or a panel of one.
pub type Canvas<'p> = DrawingArea<SVGBackend<'p>, Shift>;

/// Colours that stay distinct with any colour blindness.
pub const COLOURS: [RGBColor; 4] =
    [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(0, 158, 115), RGBColor(204, 121, 167)];

/// The viewer of an SVG draws its text, so no font is needed here.
pub fn font(size: u32) -> TextStyle<'static> {
    ("sans-serif", size).into_font().into()
}

/// The path on the command line, or else `target/<name>.svg`.
pub fn picture_path(name: &str) -> PathBuf {
    env::args_os().nth(1).map_or_else(|| format!("target/{name}.svg").into(), PathBuf::from)
}

/// Writes an SVG of `size` pixels, with what `draw` puts on a white ground.
pub fn picture(path: &Path, size: (u32, u32), draw: impl FnOnce(&Canvas) -> Drawn) -> Drawn {
    let write = || -> Drawn {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let canvas = SVGBackend::new(path, size).into_drawing_area();
        canvas.fill(&WHITE)?;
        draw(&canvas)?;
        Ok(canvas.present()?)
    };
    write().map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("wrote {}", path.display());
    Ok(())
}
