//! Draws the curves.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;

use crate::{Curve, mean};

/// From Okabe and Ito's palette, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 5] =
    [RGBColor(0, 114, 178), RGBColor(0, 158, 115), RGBColor(86, 180, 233), RGBColor(0, 0, 0), RGBColor(213, 94, 0)];

pub fn draw<'a>(path: &Path, curves: impl Iterator<Item = &'a Curve>) -> Result<()> {
    let page = SVGBackend::new(path, (720, 420)).into_drawing_area();
    page.fill(&WHITE)?;
    let evaluations = (5.0..200.0).log_scale().with_key_points(vec![5.0, 10.0, 25.0, 50.0, 100.0, 200.0]);
    let mut chart = ChartBuilder::on(&page)
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(56)
        .build_cartesian_2d(evaluations, 0.55..1.0)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .label_style(("sans-serif", 16))
        .x_label_formatter(&|evals| format!("{evals:.0}"))
        .y_label_formatter(&|score| format!("{score:.2}"))
        .x_desc("evaluations")
        .y_desc("optimum over best found")
        .draw()?;
    for (curve, colour) in curves.zip(COLOURS) {
        let (points, style) =
            (curve.scores.iter().map(|(evals, scores)| (*evals as f64, mean(scores))), colour.stroke_width(2));
        let line = chart.draw_series(LineSeries::new(points, style))?;
        line.label(&curve.name).legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::LowerRight).label_font(("sans-serif", 16)).background_style(WHITE).draw()?;
    Ok(page.present()?)
}
