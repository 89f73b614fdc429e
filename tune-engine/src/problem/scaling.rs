//! Multiplies a buffer's floats by a case's [`Scale`].

use super::case::Scale;
use super::data::BufferLayout;
use crate::bytes::Bytes;
use std::sync::Arc;
use tune_core::{Field, with_number};

/// A buffer with the floats scaled in each field that `may_scale`. A field that has only whole numbers stays, since
/// those are often indices, masks or counts.
pub fn scaled(
    layout: &BufferLayout,
    data: &Arc<Bytes>,
    scale: Scale,
    may_scale: impl Fn(&Field) -> bool,
) -> Arc<Bytes> {
    let mut buffer = Bytes::clone(data);
    for plane in layout.planes().iter().filter(|plane| plane.number().is_float() && may_scale(&plane.field)) {
        let (mut numbers, mut has_fraction) = (Bytes::clone(&plane.read(data)), false);
        with_number!(plane.number(), T => {
            let (numbers, mut at) = (numbers.get_mut::<T>(), 0);
            while at < numbers.len() {
                let value = numbers[at] as f64;
                has_fraction = has_fraction || value.fract().abs() > 0.0;
                numbers[at] = (value * scale.0) as T;
                at += 1;
            }
        });
        if has_fraction {
            plane.write(&numbers, &mut buffer);
        }
    }
    Arc::new(buffer)
}

#[test]
fn only_the_free_fields_that_have_fractions_are_scaled() {
    use tune_core::Number;
    let field = |path: &str, number, offset| Field { path: path.into(), number, lanes: None, offset };
    let fields = [(".free", Number::F32), (".stated", Number::F32), (".whole", Number::F32), (".id", Number::U32)];
    let fields = fields.into_iter().zip(0..).map(|((path, number), at)| field(path, number, 4 * at)).collect();
    let layout = BufferLayout::new("x", fields, 2, tune_core::tuning::Access::In);
    let data = Arc::new(Bytes::copied(&[0.5f32, 0.5, 3.0, 0.5, -2.0, 0.25, f32::INFINITY, 0.5]));
    let larger = scaled(&layout, &data, Scale::LARGER, |field| field.path != ".stated");
    assert_eq!(larger.get::<f32>(), [50.0, 0.5, 3.0, 0.5, -200.0, 0.25, f32::INFINITY, 0.5]);
}
