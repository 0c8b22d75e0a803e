//! libyaml's events. Ruby reads YAML with libyaml, so the two take and refuse the same files.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::Style;

const TEXT_TAG: &str = "tag:yaml.org,2002:str";

pub enum Event {
    Scalar {
        text: String,
        style: Style,
        anchor: Option<String>,
    },
    ListStart {
        anchor: Option<String>,
    },
    MapStart {
        anchor: Option<String>,
    },
    /// Of a list or a map.
    End,
    Alias(String),
}

pub struct Events<'a> {
    /// Boxed, since it points into itself.
    parser: Box<MaybeUninit<unsafe_libyaml::yaml_parser_t>>,
    text: PhantomData<&'a str>,
}

impl<'a> Events<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut parser = Box::new(MaybeUninit::uninit());
        // SAFETY: the parser is initialised before its input is set, and `text` outlives it.
        unsafe {
            assert!(unsafe_libyaml::yaml_parser_initialize(parser.as_mut_ptr()).ok, "there is memory for a parser");
            unsafe_libyaml::yaml_parser_set_input_string(parser.as_mut_ptr(), text.as_ptr(), text.len() as u64);
        }
        Self { parser, text: PhantomData }
    }

    /// The next event and its line, or `None` at the end of the text. An error has its line too.
    pub fn next(&mut self) -> Result<Option<(Event, usize)>, (String, Place)> {
        loop {
            let mut raw = MaybeUninit::<unsafe_libyaml::yaml_event_t>::uninit();
            // SAFETY: the parser is initialised. The event is read only after a success, and is deleted once.
            let (event, line, is_last) = unsafe {
                if unsafe_libyaml::yaml_parser_parse(self.parser.as_mut_ptr(), raw.as_mut_ptr()).fail {
                    return Err(self.fault());
                }
                let event = raw.assume_init_ref();
                let is_last =
                    matches!(event.type_, unsafe_libyaml::YAML_STREAM_END_EVENT | unsafe_libyaml::YAML_NO_EVENT);
                let read = (convert(event), event.start_mark.line as usize + 1, is_last);
                unsafe_libyaml::yaml_event_delete(raw.as_mut_ptr());
                read
            };
            if event.is_some() || is_last {
                return Ok(event.map(|event| (event, line)));
            }
        }
    }

    fn fault(&self) -> (String, Place) {
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        let (parser, problem, context) = unsafe {
            let parser = self.parser.assume_init_ref();
            (parser, text_at(parser.problem.cast()), text_at(parser.context.cast()))
        };
        let place = match parser.error {
            unsafe_libyaml::YAML_READER_ERROR => Place::Byte(parser.problem_offset as usize),
            _ => Place::Line(parser.problem_mark.line as usize + 1),
        };
        let start = parser.context_mark.line + 1;
        let context = context.map(|context| format!(" {context} from line {start}")).unwrap_or_default();
        (format!("{}{context}", problem.unwrap_or_default()), place)
    }
}

pub enum Place {
    Line(usize),
    Byte(usize),
}

impl Drop for Events<'_> {
    fn drop(&mut self) {
        // SAFETY: it is initialised, and is not used again.
        unsafe { unsafe_libyaml::yaml_parser_delete(self.parser.as_mut_ptr()) }
    }
}

/// # Safety
///
/// `event` is as the parser made it.
unsafe fn convert(event: &unsafe_libyaml::yaml_event_t) -> Option<Event> {
    // SAFETY: each arm reads the member of the union that the event's type names.
    unsafe {
        Some(match event.type_ {
            unsafe_libyaml::YAML_SCALAR_EVENT => {
                let scalar = &event.data.scalar;
                let style = match scalar.style {
                    unsafe_libyaml::YAML_SINGLE_QUOTED_SCALAR_STYLE => Style::SingleQuoted,
                    unsafe_libyaml::YAML_DOUBLE_QUOTED_SCALAR_STYLE => Style::DoubleQuoted,
                    unsafe_libyaml::YAML_LITERAL_SCALAR_STYLE => Style::Literal,
                    unsafe_libyaml::YAML_FOLDED_SCALAR_STYLE => Style::Folded,
                    _ if text_at(scalar.tag.cast()).is_some_and(|tag| tag == TEXT_TAG) => Style::SingleQuoted,
                    _ => Style::Plain,
                };
                let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                Event::Scalar {
                    text: String::from_utf8_lossy(bytes).into(),
                    style,
                    anchor: text_at(scalar.anchor.cast()),
                }
            }
            unsafe_libyaml::YAML_SEQUENCE_START_EVENT => {
                Event::ListStart { anchor: text_at(event.data.sequence_start.anchor.cast()) }
            }
            unsafe_libyaml::YAML_MAPPING_START_EVENT => {
                Event::MapStart { anchor: text_at(event.data.mapping_start.anchor.cast()) }
            }
            unsafe_libyaml::YAML_SEQUENCE_END_EVENT | unsafe_libyaml::YAML_MAPPING_END_EVENT => Event::End,
            unsafe_libyaml::YAML_ALIAS_EVENT => Event::Alias(text_at(event.data.alias.anchor.cast())?),
            _ => return None,
        })
    }
}

/// # Safety
///
/// `pointer` is null or a C string.
unsafe fn text_at(pointer: *const c_char) -> Option<String> {
    // SAFETY: as the caller promises.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into())
}
