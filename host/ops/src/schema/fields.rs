//! One declaration of arguments gives their validation, their canonical form, each SDK and the reference.

/// Declares a struct whose fields are arguments, or the parts of a fact. Doc comments become the reference.
///
/// `#[needs(…)]` names the [`Capability`](super::Capability) that a module must be granted to give an
/// argument. Without it no module may, unless the argument is a boolean or a number.
/// `..name: Group,` takes in the fields of another such struct.
macro_rules! fields {
    (
        $(#[doc = $doc:literal])+
        pub struct $name:ident { $(
            $(#[doc = $field_doc:literal])+
            $(#[needs($capability:ident)])? $visibility:vis $field:ident: $ty:ty $(= $default:expr)?,
            $(..$group:ident: $group_ty:ty,)*
        )* }
    ) => {
        $(#[doc = $doc])+
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name { $( $(#[doc = $field_doc])+ $visibility $field: $ty, $($group: $group_ty,)* )* }

        #[allow(unused_imports, unused_mut, unused_variables, clippy::allow_attributes, clippy::vec_init_then_push)]
        const _: () = {
            use std::sync::LazyLock;

            use plan_core::{Diagnostic, Map, Value};
            use $crate::schema::{Arg, Field, Fields, Mismatch, Reader, Shape, Type};

            static SHAPE: LazyLock<Shape> = LazyLock::new(|| {
                let mut fields = Vec::new();
                $(
                    let default = fields!(@some $(<$ty as Arg>::write($default))?);
                    let capability = fields!(@some $($crate::schema::Capability::$capability)?);
                    fields.push(Field::new(stringify!($field), concat!($($field_doc, "\n"),+), <$ty>::TYPE, default, capability));
                    $(fields.extend_from_slice(<$group_ty>::SHAPE.fields);)*
                )*
                Shape { name: stringify!($name), doc: concat!($($doc, "\n"),+), fields: fields.leak() }
            });

            impl Fields for $name {
                const SHAPE: &'static LazyLock<Shape> = &SHAPE;

                fn take_fields(reader: &mut Reader<'_>) -> Result<Self, Diagnostic> {
                    Ok($name { $(
                        $field: reader.take::<$ty>(stringify!($field), fields!(@some $(|| $default)?))?,
                        $($group: Fields::take_fields(reader)?,)*
                    )* })
                }

                fn write_fields(self, map: &mut Map, with_defaults: bool) {
                    $(
                        let default: Option<$ty> = fields!(@some $($default)?);
                        if with_defaults || default.as_ref() != Some(&self.$field) {
                            map.insert(stringify!($field), Arg::write(self.$field));
                        }
                        $(self.$group.write_fields(map, with_defaults);)*
                    )*
                }
            }

            impl Arg for $name {
                const TYPE: Type = Type::Record(&SHAPE);

                fn read(value: Value) -> Result<Self, Mismatch> {
                    $crate::schema::read_record(value)
                }

                fn write(self) -> Value {
                    let mut map = Map::new();
                    self.write_fields(&mut map, true);
                    map.into()
                }
            }
        };
    };
    (@some) => { None };
    (@some $value:expr) => { Some($value) };
}
