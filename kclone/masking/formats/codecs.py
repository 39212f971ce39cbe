"""Picks the codec for a schema. Each format's libraries load only when one of its schemas turns up."""

import functools
import pkgutil
import weakref

from kclone.masking.formats.codec import Codec
from kclone.masking.formats.tags import apply_metadata_tags
from kclone.model.schemas import Schema, SchemaError

CODECS = {  # by the registry's name for the format
    "AVRO": "kclone.masking.formats.avro.codec:AvroCodec",
    "JSON": "kclone.masking.formats.json.codec:JsonCodec",
    "PROTOBUF": "kclone.masking.formats.protobuf.codec:ProtobufCodec",
}
_parsed: weakref.WeakValueDictionary[Schema, Codec] = weakref.WeakValueDictionary()


def codec_for(schema: Schema) -> Codec:
    if codec := _parsed.get(schema):
        return codec
    try:
        codec = codec_class(schema.type)(schema)
        apply_metadata_tags(codec)
    except SchemaError:
        raise
    except RecursionError:
        raise SchemaError("its types are nested too deeply") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SchemaError(f"not a valid {schema.type} schema ({type(error).__name__}: {error})") from None
    _parsed[schema] = codec
    return codec


@functools.cache
def codec_class(schema_type: str) -> type[Codec]:
    if schema_type not in CODECS:
        raise SchemaError(f"its type, {schema_type}, is not Avro, JSON Schema or Protobuf")
    found: type[Codec] = pkgutil.resolve_name(CODECS[schema_type])
    return found
