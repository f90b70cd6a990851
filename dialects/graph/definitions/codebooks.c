/* The codebooks of GGUF's IQ formats. Their entries were chosen by the authors of ggml (MIT
 * licence), and are part of ONNX's specification of DequantizePacked.
 *
 * Each entry is a vector of a few levels. Read as a number, with the first element as its lowest
 * digit, it is greater than the one before. So a letter for each tells how many numbers it skips:
 * `a` is none and `z` is 25, and each `+` before it adds 26. */
#include "dialects/graph/definitions/codebooks.h"

struct Codebook {
    int entries, width, radix;
    float levels[8];
    const char *gaps;
};

// clang-format off
const Codebook codebook_iq1 = {2048, 8, 3, {-1, 0, 1},
    "abbbbbcebdbefbbhebdbeebdbdafbbbaefdbdbdbbbagfbbhebdbeebdbeffedbbdbbccbbdbkbbhfffddaofffbaa"
    "hbbhbddaabaabbbbbbbicbbbbaabndlbfbbbcadbffbdkbdbeebdbefdhebdbeebdbefbdeafhacfbdlbbbfebdbee"
    "bdbeffccebbbbeebdbjabdeafbfdbdbaclbbecfbbbbbbbdbdfdaaaaaabbdhhbfbpbbheebdbbbdbhfbbhfdbeaba"
    "cdecaabbbaabdbbfdbcabaabbacdbdbbaabbbbbbbbaaeaaaababbaabbbaabbaabaabaabbfbaahaabbddbaabbbc"
    "aaacbabaafccbhdldhfbbbbdbbaabbbffbjnbbdbcgaabdbaabaaddhcabbddbiggbgbbbbbbddbffdcjbdbeebbbb"
    "effccebdbeebbbbefbdfgadfbbbbaaheebffebbcebdbefdbffebbcebdbehbbfhaabdbbbfhfbdcclfffbdbdbacd"
    "bbjbcabbbbbbfebeffffeafebdhjbdbeebdbefbjebdbjbdbhcbdfjbdbfbbbfeebeaebdbjbdbefdbfebdbeebdbe"
    "fdhldbbbbbbpdcddabbbdbaabbdbfbbbbaabaebbbbbdbbeaakfbbhfjbdddiejflcifbbbbaaeabbbbdbbbbeafca"
    "bdbbaabbddbbaabbabaaaacbaabdaabdbaabaebbbcceabbbbdbbbbcaababdbbdcddafbbhfcdegebdbdbbbffbbb"
    "ffcacacabdbbdddbaaaabbbbacfbdbaadbbbppbbfbbddnjfbaabdbdbbdbdbdbaabfbhbfbcadbfbaabbaaaabdaa"
    "bbbaabbaaaaaaaabbaabdbfbaabbddbdfbdbbhbdbbaabdbiebbcadiafbaaaaccbbbbaabaaabaaaaabaaaabbfbb"
    "baabcbadbaaaabbaaaaababbaabbaaaaaaabaaaaaaaaaabaaaaabbacaaabaaaacbaabbaaabaacbababaaaaaaac"
    "caaaaaaaaaaaaabbacdbaaaabcdcbaaaeaabbdbdgebbbbaaaabbaagebbbbdfcabdbbaabffbaabbaaaaaaaabbaa"
    "bccccbaaaafhcgdadabfbaccaaadbbbbgcbaabblhbbfhfdaabbbbbcmhfbbbdbfacbfcccabfacdecbfdbldbkadh"
    "aacmfdhoabacbdbbbbbbbbaabaabbhacbbaaaabbbdfbbbcabnaabbabaabcbaabgbabcabacbaaeefeeaabdbbbba"
    "aabadbcbbddbaabcbcobffjbdbfffehebfdfbbbbacaadbaabbddcaeefbacldambdbdbbdacggcbfdbdbjbdbeeab"
    "bbfebdbeebdbefbbbffbdbbbaaaebbfcebbfebdbeebdbkbdfebdbeebdbmdlbgcdbbdndlfdbdfbbacbdbaabaeaa"
    "bbbbbbbbbhndbffbdaadcabdcefgdfbdbeebdbbcfbdfcbbdbeebdbeaebbhfbbbbbbdbbjjbfebdbeebdbefbbmbd"
    "beebdbefdaaffdbfbbhaefbbbffbbbbdbbbbbbbdeabaabdbhbfbbdbbbffbdfhbbbbbbhbfhbkcbbddbhdhbbaaaa"
    "baabhbfaabdfbdbbaabaabcccabbaabbaaaaaaaabbaabccbdaaaabaabbbbbbfdcbebfbacababfbeadacaahbbfj"
    "bffddbbacdaifdbfhbbbbbbbaabbdbbbbbbaabdbacbbfbbdbdhiihbbbdbdlfbaambdbeebdbefbbbkbdbeebdbec"
    "cbbbaobccbbbbjebcbmdbagddbefdbfebdbeebdbqffbfcabbbcaaaf+bbbbbbhbdbfbaabfdbbaabdbbpfdcbchbc"
    "cbaacblddabcbbdbdbjbdbkbbbkbdbeebdbehdccfhddbdbkembdbjbdbkbbmbdbeebdb"};
const Codebook codebook_iq2_xxs = {256, 8, 3, {8, 25, 43},
    "abbbbbbfbdbbbffdbfbflhbfdn+dllbr+jzbfjbfbdljbflfbdlntbjxbr+drfdbfldbfbvxx++dj++rbfjhrlfdnf"
    "lrhj+vj+xfldlt+p+f+hn++pbfr+bzd++p+t+rbfvphb+xh+vb+++bbfrn+n+bt+++rxl+v++++v+zbffdbffhdjbf"
    "rr+bhdxhxhj+dfl+jpvj++h+++dbfrd+x+pdj++d+frfdfb+jfxz+t++r+++bbx++v+l+pjf+f++h++h++zfrx+d+n"
    "++d+d+jd+++hb+t+++++d++++++++fbft+b+bll++l++tbfdnr+j+f+hvtr+l+++d+++j++vflf+tv+n++f+xtj+++"
    "j++++++x+r+++++p+hv+d++v+++r++++++++++d+v"};
const Codebook codebook_iq2_xs = {512, 8, 3, {8, 25, 43},
    "abbbbbbbbbbbbdbbbbbbbdbfbbbdbdbjbbbbbbbbbbfbbbdbffdbfrbbbdbfjbfdnhtbbbbbbbdbfbbbdbbdjbfrbb"
    "bdbfjbfjh+bbfndb+bxbbbbbbfdfbfflrhbbfr+bftrf+rdjbbbbbbbdbfbbbdbfhbbfrbbbdbfjbfrlbnbbdrr+jb"
    "bbdbfjbdblf+bbfr++blv+vbfbpltvd+t++p+pbbbbbbbfjbfrrjbfrfp+ft+hxdbfpb++b+bj+flp++hdfbjvtn++"
    "flxl+ldbtbbbbbbbdbfbbbbbbfdfbfrbbbdbfjbfrdphbfbnb++bbbbdbdbjbfrlpbflf+rjhvf+tbfrdhh+hjtfp+"
    "f++zbbbdbffdbfr+bbfdnb+z+d+xbbfjhrjrhf+vf+n+fvhlph+h+bjb++++fxbfrlhltb+++xn+dpn++xrd+r+++j"
    "+z+x++l+hh+hbbbdbfhbbfrbvbbbbdrjf+lr+jbpfdbfbbnrpt+d+tt+l+bfpvjbvh+++r+hfhjdbfrnpxt+b++vtt"
    "dzff++l+lb+r+++l+n+l++h+f+jbdbjh+t+tf+hdbdt+br+j+n+++++nttjbd+vff++bb+tb+lp"};
const Codebook codebook_iq2_s = {1024, 8, 3, {8, 25, 43},
    "abbbbbbbbbbbbdbbbbbbbdbbbbbbbdbfddbbbbbbbbdbfbbbdbbbbdbdbfbbfbfbbbdbfhbbbbbdndddhhbbbbbbbd"
    "bbbbbbbbbbbbbbbfbbbbdbdbfbbbbbbbbbdbdbbbbbbbdbfbbbdbfjbbbbdndbdbfjbfrbbbdbbbbddbbbbbbbbdbf"
    "dhnbbfbbbdhdbdbfjhrjbhdbj+hlbbbbbbbdbbdbbbdbbbbbbbdbbddbdbfbbbbbbbbbbbbdbbbbbbbdbfbbbdbpbd"
    "bdfbfdfbpbfrbbbdbbbbdbdbbbbbbbdbfbbbdbfjbbbbbbbdbfbbbdbfjbfrdbdbfjbfrzbbbbbdbdhbbbdbfjbxbb"
    "bdbfjbfpvjfrn+nbbbdbbbbddbbfbbhfhdnbbfbbfhbbfbfjbfrhldbdfxbpdbbbbdbdbfbbbdbfjbfrdbdbfjbfnd"
    "+bbfrp+ldfbpbfzrbbf++fvl+blbtbbbbbbbbbbbdbbbbbbbbbbbfbfdbdbfbbbdbbbbbbfbbbbbbbdbfbbbdbfjbf"
    "bbbffdbdbfjbxbbbbbbbbbbbbdbbbbbbbdbfbbbdbfjbbbbbbbdbfbbbdbfhbbfrbbbdbfjbfrvfbdbbbbdbfbbbdb"
    "flfrbbbdbfjbfrnnbfr++bbbbdbbbbbbbdbbbbbbbdbfbbbdbpbbbbbbbdbfbbbdbfjbfrdbdbfjbfpb+bbbbbbbbd"
    "bfbbbdbfjbfrbbbdbfjbfr+bbfnd++bbbbdbfjbfhj+bbfr++bp+ptdbbdbbbdbfdbdbflfrbbbdbfjbfrpnfrn+fh"
    "dbdbfjbfr+bbfrhpnp++npbf+ntlz+++f+rhbbbdbdbdfbfbbbdhdfbpbdbbbbdbfbbbdbpbfpbddbbpbf+tbbbbbb"
    "bdhbbbdbfjbfrbbbdbfjbfrhtbfpb++bdfbpbf+lhbxv+zvblrhbdbbbbffbbbdbfjbfrdfbpbfh+lbfr+xdbbbdbf"
    "jbfrnnbfr+pdh+fp+hbfnd+zb+hd++++brdddhfbbf+lf+bv+hfldb+ddbpdbfr+hnfp+++x+zp+x+tt+bbjbd+jt"};
const Codebook codebook_iq3_xxs = {256, 4, 8, {4, 12, 20, 28, 36, 44, 52, 62},
    "abbebdabgiybdbebgdcbgklhbbegbgbdjfndfabk+isteklbdfsp+ywtdbunpbebgbebbkaxbggb+ubebgg+hfbnim"
    "pkd+i+ndrsl++yn+fbgbebdci+ebbcbgg+adahbgfabmamtgd+rd+gnxtj+a++qbkw+bgbgbumefbnikb+abemupor"
    "++iosffl+a+eru+nutknbld++ytoapfq+d+e+kk+gnu++ycbn+xwwhfpw+en+fh+o+ckd+ihw+++a+rn+xpbn+c+f+"
    "d+k+jf++r+g+k+w+nn+xbbarp+rj+p+aevmnu+gp+ebr++p"};
const Codebook codebook_iq3_s = {512, 4, 8, {1, 3, 5, 7, 9, 11, 13, 15},
    "aaacbaaabbbadfebcbbbebgccaaabdadccdbdgmdefadbacccdcdfcbbbmchfdcbgbcfdbmbdckdbcffcfojblbdef"
    "dboekcbnqogbblbdemdtaabdabbbabgcbnbcifabcbdegcfgbnfbjcbadffcjcjgccacffadeqfkbebmbgdbdugcfg"
    "bo+mdcmb+abebgldqfhabbbabbbcbdabgbbcbmacbcbfcdccdcfgxccjbegbjdjcdbcdibebgfnkficgcdycgeimak"
    "mhbej+bdtdmbkezgbbbcgbbebcbjfhbbgebmpjdbjfjblygdebdaibdfnhfedgqfdmgbkejjmss+fbmbk+idffdccg"
    "gpjebbgfeffdtbeedjeocflebebgd+ibrkaylbj+gyqtxekkfyfdfndcclfebbegi+ffijefmweaomelffcljl+jls"
    "b++c+fbn++cbblbuppg+cvrfkefhleo++anoncytu+a+ob++adciblblfpgkob+bcdfcgqyxcnvdfex+pp+fw+m"};
// clang-format on

Value *build_codebook(Builder *b, const Codebook *book)
{
    float *elements = ARENA_NEW(b->arena, float, (size_t)book->entries *(size_t)book->width);
    float *next = elements;
    int number = 0;
    for (const char *gap = book->gaps; *gap; gap++) {
        number += *gap == '+' ? 26 : *gap - 'a';
        if (*gap == '+')
            continue;
        for (int i = 0, rest = number++; i < book->width; i++, rest /= book->radix)
            *next++ = book->levels[rest % book->radix];
    }
    Shape shape = SHAPE(dim_const(b->ctx, book->entries), dim_const(b->ctx, book->width));
    return build_constant(b,
                          attr_tensor_copy(b->ctx, type_tensor(b->ctx, ELEM_F32, shape), elements));
}
