" gopt's text IR, which docs/ir.md describes.
if exists('b:current_syntax')
  finish
endif

syntax keyword girKeyword module func where loc return yield constant guard body
syntax keyword girBuiltin dense splat resource elided min max order device shared
syntax keyword girType buffer kernel
syntax match girType /\v<(b?f16|f32|f64|[iu](2|4|8|16|32|64)|bool|f[468]e\dm\d(fn(uz)?)?)(x\d+)?>/
" i2, i4 and i8 are indices too, unless they stand where only a type can.
syntax match girIndex /\v(: |\<)@2<!<i\d+>\[@!/
syntax match girNumber /\v<(0x\x+|\d+(\.\d*)?([eE][-+]?\d+)?|inf>|nan>)/
syntax match girOperation /\v<\h\w*(\.\h\w*)+/
syntax match girAttribute /\v<\h[[:alnum:]_.]*\ze\s*\=/
syntax match girString /\v"([^"\\]|\\.)*"/
syntax match girValue /\v[[:alnum:]_)"]@1<!\%([[:alnum:]_.]+|"([^"\\]|\\.)*")(#\d+)?/
syntax match girSymbol /\v\@([[:alnum:]_.]+|"([^"\\]|\\.)*")/
syntax match girComment "//.*" contains=girDirective,@Spell
syntax match girDirective /\v<(RUN|REQUIRES|CHECK[-A-Z0-9]*):|<expected-(error|warning|remark)>/ contained

highlight default link girKeyword Keyword
highlight default link girBuiltin Special
highlight default link girType Type
highlight default link girIndex Identifier
highlight default link girNumber Number
highlight default link girOperation Function
highlight default link girAttribute Label
highlight default link girString String
highlight default link girValue Identifier
highlight default link girSymbol Function
highlight default link girComment Comment
highlight default link girDirective SpecialComment

let b:current_syntax = 'gir'
