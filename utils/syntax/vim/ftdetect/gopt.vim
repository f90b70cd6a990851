" Vim takes every *.rules for a firewall's or udev's, so this looks for gopt's declarations.
autocmd BufRead,BufNewFile *.gir set filetype=gir
autocmd BufRead,BufNewFile *.ops set filetype=goptrules
autocmd BufNewFile *.rules set filetype=goptrules
autocmd BufRead *.rules
      \ if search('^\(rule\|op\|pattern\|set\) \w\|^//', 'cnw') | set filetype=goptrules | endif
