//! Which types a column can have.

use nitrox_language::{Error, Result, Type};

pub(super) fn storable(ty: Type<'_>, in_rollup: bool) -> Result<Type<'_>> {
    match ty.known()? {
        Type::Nested(fields) => {
            for (index, (name, field)) in fields.iter().enumerate() {
                if fields[..index].iter().any(|(earlier, _)| earlier == name) {
                    return Err(Error::new(format!("the field `{name}` is given twice")).at(name));
                }
                value(*field)?;
            }
        }
        Type::State(..) if in_rollup => {}
        other => value(other)?,
    }
    Ok(ty)
}

fn value(ty: Type<'_>) -> Result<()> {
    let refuse = |why: &str| Err(Error::new(format!("a column cannot be {ty}: {why}")));
    match ty {
        Type::Nested(_) => refuse("only a whole column can be nested"),
        Type::State(..) => refuse("only a whole column of a rollup can hold a state"),
        Type::Tuple(_) => refuse("use a column for each part"),
        Type::Nullable(Type::LowCardinality(inner)) => refuse(&format!("write LowCardinality(Nullable({inner}))")),
        Type::Nullable(Type::Array(_) | Type::Map(..) | Type::Nullable(_)) => refuse("only a single value can be null"),
        Type::LowCardinality(inner) if !matches!(inner.bare(), Type::String | Type::FixedString(9..)) => {
            refuse("ClickHouse keeps a dictionary only for text")
        }
        Type::Map(key, _) if key.is_nullable() || !(key.is_integer() || key.bare() == Type::String) => {
            refuse("its keys must be text or integers")
        }
        Type::Nullable(inner) | Type::LowCardinality(inner) | Type::Array(inner) | Type::Map(_, inner) => value(*inner),
        Type::Decimal(digits, scale) if !(1..=38).contains(&digits) || scale > digits => {
            refuse("it has 1 to 38 digits, and no more than that after the point")
        }
        Type::DateTime64(10.., _) => refuse("it has at most 9 digits after the second"),
        Type::FixedString(0 | 257..) => refuse("its length is 1 to 256"),
        Type::Enum(bits, members) => {
            let fits = bits == 16 || bits == 8 && members.iter().all(|(_, number)| i8::try_from(*number).is_ok());
            let clashes = |(index, member): (usize, &(&str, i16))| {
                members[..index].iter().any(|earlier| earlier.0 == member.0 || earlier.1 == member.1)
            };
            if fits && !members.iter().enumerate().any(clashes) {
                return Ok(());
            }
            refuse("its names and numbers must differ, and the numbers must fit in 8 or 16 bits")
        }
        _ => Ok(()),
    }
}
