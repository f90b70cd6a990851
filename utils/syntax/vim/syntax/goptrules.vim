" gopt's op tables and rewrite rules, which docs/rules.md describes.
if exists('b:current_syntax')
  finish
endif

syntax keyword goptrulesKeyword op pattern rule nextgroup=goptrulesName skipwhite
syntax keyword goptrulesKeyword as check dialect domain for if in let match native regions require
syntax keyword goptrulesKeyword set since where with without
syntax keyword goptrulesFidelity exact rounding approx
syntax keyword goptrulesNumber true false inf
syntax match goptrulesBuiltin /\v<\l\w*\ze\(/
syntax match goptrulesOperation /\v<\u\w*\ze\(/
syntax match goptrulesType /\v<(b?f16|f32|f64|[iu](2|4|8|16|32|64)|bool|f[468]e\dm\d(fn(uz)?)?)>/
syntax match goptrulesNumber /\v\~?<(0x\x+|\d+(\.\d+)?([eE][-+]?\d+)?)/
syntax match goptrulesArrow /[-=]>/
syntax match goptrulesString /"[^"]*"/
syntax match goptrulesName /\h\w*/ contained
syntax match goptrulesComment "//.*" contains=@Spell
syntax match goptrulesSummary "///.*" contains=@Spell

highlight default link goptrulesKeyword Keyword
highlight default link goptrulesFidelity StorageClass
highlight default link goptrulesBuiltin Special
highlight default link goptrulesOperation Function
highlight default link goptrulesType Type
highlight default link goptrulesNumber Number
highlight default link goptrulesArrow Operator
highlight default link goptrulesString String
highlight default link goptrulesName Function
highlight default link goptrulesComment Comment
highlight default link goptrulesSummary SpecialComment

let b:current_syntax = 'goptrules'
