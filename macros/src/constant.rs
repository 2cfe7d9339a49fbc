//! Values as the Rust constants that equal them.
//!
//! Each type lists its fields in a pattern, so one that is added and not listed fails to compile.

use nitrox_decode::Value;
use nitrox_language::{Aliased, Call, Expr, Lambda, Literal, Real, Subscript, Type};
use nitrox_planner::catalog::*;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

pub(crate) trait Constant {
    fn tokens(&self) -> TokenStream;
}

macro_rules! primitives {
    ($($ty:ty),*) => {$(
        impl Constant for $ty {
            fn tokens(&self) -> TokenStream {
                self.to_token_stream()
            }
        }
    )*};
}

macro_rules! structs {
    ($($name:ident $(<$life:lifetime>)? { $($field:ident),* })*) => {$(
        impl Constant for $name $(<$life>)? {
            fn tokens(&self) -> TokenStream {
                let $name { $($field),* } = self;
                let fields = [$({ let value = $field.tokens(); quote!($field: #value) }),*];
                quote!($name { #(#fields),* })
            }
        }
    )*};
}

macro_rules! enums {
    ($($name:ident $(<$life:lifetime>)? { $($variant:ident $(($($part:ident),*))?),* })*) => {$(
        impl Constant for $name $(<$life>)? {
            fn tokens(&self) -> TokenStream {
                match self {$(
                    Self::$variant $(($($part),*))? => {
                        let parts: &[TokenStream] = &[$($($part.tokens()),*)?];
                        let parts = (!parts.is_empty()).then(|| quote!((#(#parts),*)));
                        quote!($name::$variant #parts)
                    }
                )*}
            }
        }
    )*};
}

primitives!(bool, u8, u16, u32, u64, usize, i16, i64, i128, f64, &str);

structs! {
    Aliased<'_> { expr, alias }
    Call<'_> { name, parameters, args }
    Lambda<'_> { variables, body }
    Subscript<'_> { column, key }

    Catalog<'_> { datasets, entities, storages, storage_entities }
    Dataset<'_> { name, description, bare_non_finite, default, entities, json_body, mql, fed_by, quotas }
    Quotas { tenant, referrer }
    Quota { concurrent_queries, queries_per_second, bytes_scanned }
    JsonBodySchema<'_> { entity, time_column, default_days, filters }
    MqlSchema<'_> { kinds, metric, value, tags, numbered_values, scope }
    MetricKind<'_> { prefix, entity, time_column, granularities }

    Entity<'_> {
        name, fields, keyed_fields, functions, storage, alternatives, time_column, tenant_columns,
        required_columns, absent, parts, relationships, least_granularity, longest_range, splits, picks_granularity,
        subscriptions, description, example, field_descriptions
    }
    Subscriptions<'_> { fed_by, result_topic, tenant_fields, delay, grace, shortest, most_columns, by }
    Absent<'_> { columns, functions }
    Parts<'_> { column, named, otherwise }
    Relationship<'_> { name, entity, optional, keys, unique }
    Field<'_> { name, ty, meaning }
    KeyedField<'_> { subscript, expr }
    Function<'_> { name, parameters, args, demands, body }
    Alternative<'_> { storage, when }

    Storage<'_> {
        name, set, table, owns_table, columns, properties, filter, r#final, assumptions, prewhere, query_settings,
        records_queries, rollup
    }
    Properties { promotions, hash_index, presentation, private }
    Column<'_> { name, ty, hex, empty_is_null, absent_is_null, private, promotions, hash_index, joined_together }
    Promotion<'_> { key, column }
    Replaceable<'_> { table, tenant, retire }
    Deletable<'_> { columns, tenant_columns, max_rows, tables }
    Rollup<'_> { source, view, conditions, dimensions, measures, states, granularities, buckets, row_count, retention }
    State<'_> { column, call, named_args }
    Granularities<'_> { column, levels, default }
    Derived<'_> { column, from, read }
    Bucket<'_> { source, column, grain, start }

    Table<'_> {
        name, distributed, columns, indexes, engine, keeper_path, partition_by, primary_key, order_by, sample_by,
        shard_by, ttl, settings
    }
    TableColumn<'_> { name, ty, computed, codecs, ttl, renamed_from }
    Index<'_> { name, expr, kind }
}

enums! {
    Expr<'_> { Literal(a), Column(a), Subscript(a), Call(a), Lambda(a), Variable(a), Aliased(a) }
    Literal<'_> { Null, Bool(a), Int(a), Float(a), String(a), DateTime(a) }
    Type<'_> {
        UInt(a), Int(a), Float(a), Decimal(a, b), Bool, String, FixedString(a), Uuid, Date, Date32,
        DateTime(a), DateTime64(a, b), IPv4, IPv6, Enum(a, b), Nullable(a), LowCardinality(a), Array(a),
        Map(a, b), Tuple(a), Nested(a), State(a, b), Other(a)
    }
    Value<'_> { Absent, Null, Bool(a), UInt(a), Int(a), Huge(a), Float(a), Text(a), List(a), Object(a) }

    Meaning<'_> { Stored, Computed(a), Bucket(a), Pairs(a, b), Measured }
    Demand { Unsigned, Integer, Number, Text, Time }
    Splitter { Time, Columns, Groups }
    By { Anything, Listed, Nothing }
    When<'_> { Exact, ExactButForRange, Eventual, OlderThan(a), ReferrerStartsWith(a) }
    Computed<'_> { Default(a), Materialized(a) }
    Engine<'_> { MergeTree, Replacing(a), Summing, Aggregating, Merge(a, b), Distributed(a, b) }
    Grain { Seconds(a), Week, Month }
}

impl Constant for Real {
    fn tokens(&self) -> TokenStream {
        let value = self.0;
        quote!(Real(#value))
    }
}

impl<T: Constant> Constant for &T {
    fn tokens(&self) -> TokenStream {
        let value = T::tokens(self);
        quote!(&#value)
    }
}

impl<T: Constant> Constant for &[T] {
    fn tokens(&self) -> TokenStream {
        let items = self.iter().map(T::tokens);
        quote!(&[#(#items),*])
    }
}

impl<T: Constant> Constant for Option<T> {
    fn tokens(&self) -> TokenStream {
        self.as_ref().map(T::tokens).map_or(quote!(None), |value| quote!(Some(#value)))
    }
}

impl<A: Constant, B: Constant> Constant for (A, B) {
    fn tokens(&self) -> TokenStream {
        let (a, b) = (self.0.tokens(), self.1.tokens());
        quote!((#a, #b))
    }
}
