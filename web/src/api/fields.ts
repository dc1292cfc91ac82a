// The pieces of the schemas. The pages import only their types, so TypeBox is in no bundle.
import { Type, type TLiteral, type TNull, type TSchema, type TString, type TUnion } from "@sinclair/typebox";

export const { Array: List, Object: Fields, Integer, Number: Real, Boolean: Flag, Literal, Optional } = Type;

export const text = (description?: string): TString => Type.String({ description });
export const orNull = <T extends TSchema>(schema: T): TUnion<[T, TNull]> => Type.Union([schema, Type.Null()]);
export const oneOf = <const T extends string>(...words: T[]): TUnion<TLiteral<T>[]> => Type.Union(words.map((word) => Literal(word)));

/** The same schema, with what it means in this place. The reference lists the fields and the documents that have this. */
export const about = <T extends TSchema>(description: string, schema: T): T => ({ ...schema, description });

export const Time = Type.String({ format: "date-time" });
export const PartId = text("A part's id, such as nic/node06/mlx5_6");
export const Texts = Type.Record(Type.String(), Type.String());
export const Times = List(Real(), { description: "Unix seconds" });
export const Trace = List(orNull(Real()), { description: "One value for each time, or null where nothing was measured" });
export const Window = Fields({ from: orNull(Time), to: orNull(Time) });
export const Basis = oneOf("observed", "declared", "inferred");
