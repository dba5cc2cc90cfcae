import QtQuick
import "../controls"

Sheet {
    id: dialog

    title: "Get back in with your 24 words"
    action: "Restore access"
    onOpened: words.forceActiveFocus()
    onSubmitted: vm.submit(words.text, sealing.passphrase, sealing.repeated, sealing.byKeyring)

    Paragraph {
        text: "They replace a forgotten passphrase or a damaged vault. Your agents, wallets and history stay as they are."
    }
    WordsInput {
        id: words
    }
    Sealing {
        id: sealing
        keyringOffered: dialog.view.keyring
        onSubmitted: dialog.submit()
    }
}
