"""Model-written English sentences. Run with an interpreter that has transformers, it prints their
token ids for MiniLM as JSON."""

import json

CALIBRATION = """\
The ferry leaves the harbour at seven, unless the fog is too thick.
Add the flour slowly and stir until no lumps remain.
My laptop will not wake from sleep after the latest update.
Why do cats knead blankets before lying down?
The central bank held interest rates steady for a third month.
She scored twice in the final ten minutes, and the crowd went wild.
Photosynthesis turns light, water and carbon dioxide into sugar.
Thanks!
Please return the signed contract by Friday, 14 March.
The treaty ended a war that had lasted almost thirty years.
A binary search halves the range of candidates at every step.
I ordered a blue jacket but received a green one, two sizes too small.
Take one tablet twice a day with food, and avoid alcohol.
Heavy snow is expected in the mountains above 1,200 metres.
The novel follows three sisters who inherit a failing vineyard.
best cheap hotels near the old town
He never learned to swim, although he grew up beside a lake.
The court ruled that the evidence had been obtained unlawfully.
Our quarterly revenue rose by 12 percent, driven by strong sales in Asia.
Can you recommend a good podcast about ancient history?
The orchestra tuned up while latecomers hunted for their seats.
Bees communicate the direction of flowers through a kind of dance.
Error 404: the page that you requested could not be found.
Tomatoes need full sun, regular watering and something to climb.
The senator denied the allegations and refused to resign.
What a miserable, rainy, endless afternoon that was.
Jupiter has a storm larger than the Earth, which has raged for centuries.
Turn left at the second traffic light, then follow the river.
Children learn languages faster when they hear them at home.
The mechanic said that the brake pads were worn, that the battery was old, and that we should \
think about a new car before the winter, which we could hardly afford.
A man is playing a guitar on the street.
how to remove red wine stains from a carpet"""

UNSEEN = """\
The museum is closed on Mondays and public holidays.
Roast the chicken for an hour, basting it now and then.
My phone gets very hot whenever I use the camera.
Do whales sleep, and if so, how do they breathe?
Oil prices fell sharply after the unexpected announcement.
The goalkeeper was sent off just before half time.
Vaccines teach the immune system to recognize a virus.
Good morning.
Your parcel will be delivered between 9 and 11 tomorrow.
The empire collapsed under debt, plague and invasion.
A hash table finds a key in constant time on average.
I would like a refund, because the kettle leaks.
train times from the airport to the city centre
The jury could not agree on a verdict.
Two dogs are running across a snowy field.
Volcanic ash grounded flights across the whole region for six days, stranding travellers who \
slept on the floors of terminals and queued for hours at every desk.
She paints only at night, and never shows anyone the results.
Is it safe to eat eggs after their expiry date?
Students must register for the exam by the end of October.
The bridge was built in 1932 and still carries eight lanes of traffic.
Honestly, the sequel was far better than the original.
Glaciers carve deep valleys as they creep downhill.
We apologize for the delay and thank you for your patience.
An elderly woman feeds pigeons in the park."""

if __name__ == "__main__":
    import transformers
    from exports import REPOSITORIES

    tokenizer = transformers.AutoTokenizer.from_pretrained(REPOSITORIES["minilm"])
    print(json.dumps([tokenizer(text.splitlines()).input_ids for text in (CALIBRATION, UNSEEN)]))
