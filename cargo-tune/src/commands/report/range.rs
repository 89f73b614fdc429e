//! The part of the report that only a range has: its regions, and the time of each kept configuration at each size.

use super::charts::{self, Curve};
use anyhow::Result;
use maud::{Markup, PreEscaped, html};
use tune_project::cache::entry::Entry;

pub(super) fn section(range: &Entry) -> Result<Markup> {
    let kept = Vec::from_iter(range.winners());
    let colour = |config: &str| charts::colour_of(kept.iter().position(|known| *known == config).unwrap_or(0));
    let charts = (0..range.axes.len()).map(|axis| chart(range, &kept, axis)).collect::<Result<Vec<_>>>()?;
    Ok(html! {
        h3 { "Regions" }
        div.wide { table {
            thead { tr { th { "sizes" } th { "winner, and those for the sizes that it rules out" } } }
            tbody { @for region in &range.regions { tr {
                td { code { (range.on_axes(&region.bounds)) } }
                td { @for config in &region.params {
                    div { span.key style=(format!("background: {}", colour(config))) {} code { (config) } }
                } }
            } } }
        } }
        div.charts { @for (axis, chart) in range.axes.iter().zip(charts) {
            figure {
                h3 { "Time against " code { (axis) } }
                (PreEscaped(chart))
                figcaption {
                    "Each kept configuration has its colour above, and a ring where it is launched. "
                    "One has no point where it is not valid, or was too slow nearby to be run."
                }
            }
        } }
    })
}

fn chart(range: &Entry, kept: &[&str], axis: usize) -> Result<String> {
    let curve = |config: &&str| {
        let point = |at: usize| Some((range.sizes[at][axis].max(1) as f64, range.times.at(config, at)? as f64));
        let is_launched = |at: &usize| range.chosen_at(*at).is_some_and(|(launched, _)| launched == *config);
        let all = 0..range.sizes.len();
        Curve {
            points: all.clone().filter_map(point).collect(),
            launched: all.filter(is_launched).filter_map(point).collect(),
        }
    };
    charts::against_size(&Vec::from_iter(kept.iter().map(curve)), range.axes.len() == 1)
}
