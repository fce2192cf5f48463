//! What the studies share: where a picture goes, and how it looks.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use plotters::chart::MeshStyle;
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

/// A chart that fills `canvas`, with room for its axes.
pub fn chart<'c, 'p>(canvas: &'c Canvas<'p>, caption: &str) -> ChartBuilder<'c, 'static, SVGBackend<'p>> {
    let mut chart = ChartBuilder::on(canvas);
    chart.caption(caption, font(19)).margin(14).x_label_area_size(40).y_label_area_size(56);
    chart
}

/// Names the axes, and makes the grid faint.
pub fn axes<'m, 'c, 'p, X: Ranged, Y: Ranged>(
    mesh: &'m mut MeshStyle<'c, 'm, X, Y, SVGBackend<'p>>,
    across: &str,
    up: &str,
) -> &'m mut MeshStyle<'c, 'm, X, Y, SVGBackend<'p>> {
    mesh.x_desc(across).y_desc(up).label_style(font(15)).max_light_lines(0).bold_line_style(BLACK.mix(0.08))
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
