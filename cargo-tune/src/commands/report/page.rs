//! The report's HTML. The template escapes all that is put into it, apart from the style sheet and the charts.

use super::charts;
use super::effects::{Effect, effect};
use crate::measured::Measured;
use crate::shell::time;
use crate::summary::Summary;
use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use std::collections::BTreeMap;
use tune_core::tuning::{Config, Fault};
use tune_project::tuning::task::Outcome;
use tune_spec::eval::Env;

/// Rejections of one kind that are listed. Logs can be long, and `export` gives them all.
const MOST_LISTED: usize = 40;

pub(super) fn page(all: &[Measured]) -> Result<String> {
    let sections = all.iter().enumerate().map(|(index, one)| section(index, one)).collect::<Result<Vec<_>>>()?;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Tuning report" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { "Tuning report" }
                (overview(all))
                @for section in sections { (section) }
            }
        }
    };
    Ok(page.into_string() + "\n")
}

fn speed_up(entry: &Summary) -> String {
    entry.default_ns.map_or("–".into(), |default| format!("{:.2}×", default as f64 / entry.time_ns.max(1) as f64))
}

fn overview(all: &[Measured]) -> Markup {
    html! {
        div.wide { table {
            thead { tr {
                th { "function" } th { "device" } th { "workload" }
                th.number { "time" } th.number { "speed-up" }
            } }
            tbody { @for (index, one) in all.iter().enumerate() { tr {
                td { a href={ "#result-" (index) } { (one.label()) } }
                td { (one.device.id()) }
                td { code { (one.entry.workload) } }
                td.number { (time(one.entry.time_ns)) }
                td.number { (speed_up(&one.entry)) }
            } } }
        } }
    }
}

fn section(index: usize, one: &Measured) -> Result<Markup> {
    let (entry, device) = (&one.entry, &one.device);
    let winner = match one.by_size.is_empty() {
        false => ("mean time over the sizes", time(entry.time_ns)),
        true => ("winner", format!("{} ± {}", time(entry.time_ns), time(one.whole.spread_ns))),
    };
    let figures = [
        ("speed-up over the default", speed_up(entry)),
        winner,
        ("default", entry.default_ns.map_or("did not run".into(), time)),
        ("configurations tried", one.whole.origin.tried.max(one.trials.len() as u64).to_string()),
    ];
    Ok(html! {
        section id={ "result-" (index) } {
            h2 { (one.label()) }
            p { code { (entry.workload) } " on " (device.label) span.quiet { " (" (device.backend) ", driver " (device.driver) ")" } }
            dl { @for (name, figure) in figures { div { dt { (name) } dd { (figure) } } } }
            @if !one.by_size.is_empty() { (super::range::section(&one.whole)?) } @else {
                p { "Winner: " code.best { (entry.params) } }
                @if one.has_journal { (search(one)?) } @else { (cached(one)) }
            }
            (rejections(one))
        }
    })
}

fn search(one: &Measured) -> Result<Markup> {
    let times: Vec<_> = one.trials.iter().map(|(_, outcome)| Some(outcome.time()?.max(1.0))).collect();
    let (winner, default) = (one.entry.time_ns.max(1) as f64, one.entry.default_ns.map(|time| time.max(1) as f64));
    let spread = charts::spread(&times.iter().flatten().copied().collect::<Vec<_>>(), winner, default)?;
    let effects = effects(one, &times);
    Ok(html! {
        div.charts {
            figure {
                h3 { "Spread of times" }
                (PreEscaped(spread))
                figcaption { "The lines mark the " span.best { "winner" } " and the " span.default { "default" } ", as timed in the finals." }
            }
            figure {
                h3 { "Progress of the search" }
                (PreEscaped(charts::progress(&times)?))
                figcaption { "The line is the " span.best { "best so far" } "." @if times.contains(&None) { " Crosses along the top were rejected, or too slow to be run." } }
            }
        }
        @if !effects.is_empty() {
            h3 { "Which parameters matter" }
            div.wide { table.effects {
                thead { tr { th { "parameter" } th { "variance in log time explained" } th { "best time with each value" } } }
                tbody { @for (param, effect) in &effects { (effect_row(one, *param, effect)) } }
            } }
            p.quiet { "These describe the configurations tried, which a search does not choose evenly." }
        }
    })
}

/// The parameters that varied, those that explain most first. Each is judged only where its condition holds.
fn effects(one: &Measured, times: &[Option<f64>]) -> Vec<(usize, Effect)> {
    let function = one.function();
    let of_param = |index: usize| {
        let matters = |config: &Config| {
            function.conditions[index].as_ref().is_none_or(|condition| {
                let constants = &function.partial_constants(&config.0, &one.instance.types).0;
                Env { constants, instance: &one.instance.types, ..Env::default() }.holds(condition)
            })
        };
        let trials = one.trials.iter().zip(times).filter(|((config, _), _)| matters(config));
        let timed: Vec<_> = trials.filter_map(|((config, _), time)| Some((config.0[index], (*time)?))).collect();
        Some((index, effect(&timed)?))
    };
    let mut effects: Vec<_> = (0..function.params.len()).filter_map(of_param).collect();
    effects.sort_by(|a, b| b.1.share.unwrap_or(-1.0).total_cmp(&a.1.share.unwrap_or(-1.0)));
    effects
}

fn effect_row(one: &Measured, index: usize, effect: &Effect) -> Markup {
    let param = &one.function().params[index];
    let chosen = one.function().config_from_text(&one.entry.params).map(|winner| winner.0[index]);
    html! {
        tr {
            th { code { (param.name) } }
            @if let Some(share) = effect.share {
                td.share { span style=(format!("width: {:.0}px", 150.0 * share)) {} (format!("{:.0}%", 100.0 * share)) }
            } @else {
                td.quiet { "too few tried" }
            }
            td { @for (at, best) in &effect.best {
                span.value.best[chosen == Some(*at)] {
                    code { (param.show(param.values[*at as usize])) } span.quiet { ": " (time(*best as u64)) }
                }
                " "
            } }
        }
    }
}

/// What stands in for the charts where only the cache is known.
fn cached(one: &Measured) -> Markup {
    let mut timed: Vec<_> = one.rows().filter_map(|(text, outcome)| Some((outcome.time()? as u64, text))).collect();
    timed.sort();
    html! {
        h3 { "The fastest configurations" }
        p.quiet { "This machine's journal does not have this search. Make the report where it ran to see all of it." }
        table { tbody { @for (nanos, text) in timed { tr { td { code { (text) } } td.number { (time(nanos)) } } } } }
    }
}

fn rejections(one: &Measured) -> Markup {
    let mut by_fault = BTreeMap::<Fault, Vec<(String, String)>>::new();
    for (text, outcome) in one.rows() {
        if let Outcome::Rejected(rejection) = outcome {
            by_fault.entry(rejection.fault).or_default().push((text, rejection.detail));
        }
    }
    html! {
        @if !by_fault.is_empty() { h3 { "Rejected configurations" } }
        @for (fault, rejected) in &by_fault {
            details {
                summary { (rejected.len()) " " (fault) }
                @for (text, detail) in rejected.iter().take(MOST_LISTED) {
                    div { code { (text) } @if !detail.is_empty() { pre { (detail) } } }
                }
                @if rejected.len() > MOST_LISTED {
                    p.quiet { "and " (rejected.len() - MOST_LISTED) " more, which " code { "cargo tune export" } " lists" }
                }
            }
        }
    }
}
