/** One of our own images, as a mirror has it: the mirror's address takes the place of the registry's. */
export function mirrored(image: string, mirror: string | undefined): string {
  return mirror ? `${mirror}${image.slice(image.indexOf("/"))}` : image;
}
